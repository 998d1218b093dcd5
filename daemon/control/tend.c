/* The methods that act on instances without starting or stopping them. */
#include "daemon/control/methods.h"
#include "daemon/control/targets.h"
#include "daemon/control/task.h"
#include "daemon/io/log/log.h"
#include "daemon/supervise/instance.h"
#include "src/config/values.h"
#include "src/os/home.h"

#include <fcntl.h>
#include <sys/ioctl.h>
#include <unistd.h>

#define SEND_MAX 65536

/* False with the cause in `error`. */
typedef bool tend_fn(const json_t *params, struct instance *instance, struct error *error);

static void tend_each(struct task *task, const json_t *selected, tend_fn *tend)
{
    struct app *app = selected_app(selected);
    AUTO_INTLIST struct intlist some = {0};
    const struct intlist *ids = selected_ids(selected, &some);
    if (!app)
        return;
    FOR_EACH_INSTANCE (app, instance) {
        struct error error;
        if (instance->role != ROLE_PRIMARY || (ids && !intlist_contains(ids, instance->id)))
            continue;
        intlist_add(&task->order.operation->touched, instance->id);
        if (!tend(task->call->params, instance, &error))
            operation_fail(task->order.operation, app->name, error.text);
    }
}

static bool reset(UNUSED const json_t *params, struct instance *instance,
                  UNUSED struct error *error)
{
    instance_apply(instance, EVENT_RESET);
    return true;
}

static void reset_selected(struct task *task, json_t *selected)
{
    tend_each(task, selected, reset);
}

void method_reset(struct call *call)
{
    task_for_targets(call, NULL, reset_selected);
}

static bool signal_in(const json_t *params, int *number, struct error *error)
{
    const char *name = json_get_str(params, "signal");
    AUTO_FREE char *digits =
        xasprintf("%lld", json_integer_value(json_object_get(params, "signal")));
    return parse_signal(name ? name : digits, number, error);
}

static bool send_signal(const json_t *params, struct instance *instance, struct error *error)
{
    int number;
    return signal_in(params, &number, error) &&
           ((instance->process && tree_signal_main(&instance->process->tree, number)) ||
            fail(error, "instance %d is not running", instance->id));
}

static void signal_selected(struct task *task, json_t *selected)
{
    tend_each(task, selected, send_signal);
}

void method_signal(struct call *call)
{
    int number;
    struct error error;
    if (signal_in(call->params, &number, &error))
        task_for_targets(call, NULL, signal_selected);
    else
        call_fail(call, RPC_INVALID_PARAMS, "%s", error.text);
}

/* All of it or nothing. */
static bool write_input(const json_t *params, struct instance *instance, struct error *error)
{
    const char *data = json_get_str(params, "data");
    int fd = instance->process ? instance->process->ends[END_INPUT] : -1, unread = 0;
    ssize_t size = (ssize_t)strlen(data);
    if (fd < 0 || ioctl(fd, FIONREAD, &unread) < 0)
        return fail(error, "instance %d is not running", instance->id);
    if (size > SEND_MAX)
        return fail(error, "the limit is %d bytes at a time", SEND_MAX);
    fcntl(fd, F_SETPIPE_SZ, 4 * SEND_MAX);
    if (unread > SEND_MAX || write(fd, data, size) != size)
        return fail(error, "instance %d is not reading its standard input", instance->id);
    return true;
}

static void send_to_selected(struct task *task, json_t *selected)
{
    tend_each(task, selected, write_input);
}

void method_send(struct call *call)
{
    if (json_get_str(call->params, "data"))
        task_for_targets(call, NULL, send_to_selected);
    else
        call_fail(call, RPC_INVALID_PARAMS, "\"data\" is missing");
}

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

static void flush_selected(struct task *task, json_t *selected)
{
    tend_each(task, selected, empty_logs);
}

void method_flush(struct call *call)
{
    json_t *selection = targets_select(call, true);
    if (!selection)
        return;
    struct task *task = task_new(call, NULL);
    AUTO_FREE char *own_log = home_path(DAEMON_LOG_NAME);
    struct error error;
    if (!json_object_get(call->params, "targets") && !json_object_get(call->params, "names") &&
        !log_truncate(own_log, &error))
        operation_fail(task->order.operation, "pm", error.text);
    task_each(task, selection, flush_selected, task_finish);
}

void method_reload_logs(struct call *call)
{
    log_reopen_all();
    call_reply(call, json_true());
}
