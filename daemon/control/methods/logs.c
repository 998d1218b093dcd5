/* The methods `flush` and `reload_logs`. */
#include "daemon/control/command.h"
#include "daemon/control/methods.h"
#include "daemon/control/targets.h"
#include "daemon/io/log/log.h"
#include "src/os/home.h"

#include <stdlib.h>

/* The logs of one instance, or of the daemon. The first that cannot be emptied is reported. */
struct emptying {
    struct operation *operation;
    char *name;
    int pending;
    bool has_failed;
};

static void on_emptied(void *data, const char *problem)
{
    struct emptying *emptying = data;
    if (problem && !emptying->has_failed)
        operation_fail(emptying->operation, emptying->name, problem);
    emptying->has_failed |= problem != NULL;
    if (--emptying->pending > 0)
        return;
    operation_release(emptying->operation);
    free(emptying->name);
    free(emptying);
}

static void empty_files(struct operation *operation, const char *name, char *const paths[],
                        int count)
{
    struct emptying *emptying = xmalloc(sizeof *emptying);
    *emptying = (struct emptying){operation, xstrdup(name), .pending = count + 1};
    operation_hold(operation);
    for (int i = 0; i < count; i++)
        log_truncate(paths[i], on_emptied, emptying);
    on_emptied(emptying, NULL);
}

static bool flush_pipes(UNUSED const json_t *params, struct instance *instance,
                        UNUSED struct error *error)
{
    if (instance->process && instance->process->log)
        log_capture_flush(instance->process->log);
    return true;
}

static void flush_selected(struct command *command, json_t *selected)
{
    struct operation *operation = command->origin.operation;
    size_t first = operation->touched.count;
    command_each_instance(command, selected, flush_pipes);
    for (size_t i = first; i < operation->touched.count; i++) {
        struct instance *instance = instance_by_id(operation->touched.items[i]);
        struct log_paths paths;
        log_paths_resolve(&paths, &instance_release(instance)->config, instance->id);
        empty_files(operation, instance->app->name, (char *[]){paths.out, paths.error, paths.both},
                    paths.both ? 3 : 2);
        log_paths_free(&paths);
    }
}

void method_flush(struct call *call)
{
    json_t *selection = targets_select(call, true);
    if (!selection)
        return;
    struct command *command = command_new(call, NULL);
    AUTO_FREE char *own_log = home_path(DAEMON_LOG_NAME);
    if (!json_object_get(call->params, "targets") && !json_object_get(call->params, "names"))
        empty_files(command->origin.operation, "pm", &own_log, 1);
    command_each(command, selection, flush_selected, command_finish);
}

static void on_reopened(void *call, const char *problem)
{
    if (problem)
        call_fail(call, RPC_FAILED, "%s", problem);
    else
        call_reply(call, json_true());
}

void method_reload_logs(struct call *call)
{
    log_reopen_all_then(on_reopened, call);
}
