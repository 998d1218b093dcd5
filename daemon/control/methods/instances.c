/* The methods that act on instances without starting or stopping them. */
#include "daemon/control/command.h"
#include "daemon/control/methods.h"
#include "daemon/control/targets.h"
#include "daemon/supervise/reconcile/transition.h"
#include "daemon/supervise/triggers/memory_limit.h"
#include "src/config/values.h"

#include <fcntl.h>
#include <sys/ioctl.h>
#include <unistd.h>

#define SEND_MAX 65536

static bool reset(UNUSED const json_t *params, struct instance *instance,
                  UNUSED struct error *error)
{
    instance_apply(instance, INPUT_RESET);
    memory_limit_reset(instance);
    return true;
}

static void reset_selected(struct command *command, json_t *selected)
{
    command_each_instance(command, selected, reset);
}

void method_reset(struct call *call)
{
    command_for_targets(call, NULL, reset_selected);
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

static void signal_selected(struct command *command, json_t *selected)
{
    command_each_instance(command, selected, send_signal);
}

void method_signal(struct call *call)
{
    int number;
    struct error error;
    if (signal_in(call->params, &number, &error))
        command_for_targets(call, NULL, signal_selected);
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

static void send_to_selected(struct command *command, json_t *selected)
{
    command_each_instance(command, selected, write_input);
}

void method_send(struct call *call)
{
    command_for_targets(call, NULL, send_to_selected);
}
