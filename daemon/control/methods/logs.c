/* The methods `flush` and `reload_logs`. */
#include "daemon/control/command.h"
#include "daemon/control/methods.h"
#include "daemon/control/targets.h"
#include "daemon/io/log/log.h"
#include "src/os/home.h"

static bool empty_logs(UNUSED const json_t *params, struct instance *instance, struct error *error)
{
    if (instance->process && instance->process->log)
        log_capture_flush(instance->process->log);
    struct log_paths paths;
    log_paths_resolve(&paths, &instance_release(instance)->config, instance->id);
    bool emptied = log_truncate(paths.out, error) && log_truncate(paths.error, error) &&
                   (!paths.both || log_truncate(paths.both, error));
    log_paths_free(&paths);
    return emptied;
}

static void flush_selected(struct command *command, json_t *selected)
{
    command_each_instance(command, selected, empty_logs);
}

void method_flush(struct call *call)
{
    json_t *selection = targets_select(call, true);
    if (!selection)
        return;
    struct command *command = command_new(call, NULL);
    AUTO_FREE char *own_log = home_path(DAEMON_LOG_NAME);
    struct error error;
    if (!json_object_get(call->params, "targets") && !json_object_get(call->params, "names") &&
        !log_truncate(own_log, &error))
        operation_fail(command->order.operation, "pm", error.text);
    command_each(command, selection, flush_selected, command_finish);
}

void method_reload_logs(struct call *call)
{
    log_reopen_all();
    call_reply(call, json_true());
}
