#include "daemon/supervise/process/messages.h"

#include "daemon/io/log/log.h"
#include "daemon/io/log4js.h"
#include "daemon/supervise/reconcile/reconcile.h"
#include "daemon/supervise/reconcile/transition.h"
#include "src/base/text.h"

static void on_relay_drained(const struct app *app, int64_t port)
{
    FOR_EACH_INSTANCE (app, instance)
        if (instance->process && instance->process->private_port == port)
            instance_apply(instance, INPUT_DRAINED);
}

static void on_message(void *data, const json_t *message)
{
    struct instance *instance = data;
    struct process *process = instance->process;
    AUTO_BUF struct buf line = {0};
    if (instance_program(instance) == PROGRAM_RELAY)
        on_relay_drained(instance->app, json_get_int(message, "drained", -1));
    else if (text_equal(json_string_value(message), "ready"))
        instance_apply(instance, INPUT_SAID_READY);
    else if (log4js_render(message, &line))
        log_capture_add(process->log, line.data, line.length);
    else if (process->worker)
        worker_handle_message(process->worker, message);
}

static void on_answer(void *data, const json_t *answer)
{
    const struct instance *instance = data;
    if (instance->process->worker)
        worker_handle_answer(instance->process->worker, answer);
}

static void on_consuming(void)
{
    supervisor.hooks->commit();
}

/* A worker that has disconnected can be given no connection and cannot be told to drain. */
static void on_ended(void *data)
{
    struct instance *instance = data;
    struct worker *worker = instance->process->worker;
    if (!worker)
        return;
    instance->process->worker = NULL;
    worker_leave(worker);
    instance_apply(instance, INPUT_DRAINED);
}

static void on_sockets_changed(void *data)
{
    struct instance *instance = data;
    instance_changed(instance);
    reconcile_app(instance->app);
    supervisor.hooks->commit();
}

static void on_listening(void *instance)
{
    instance_apply(instance, INPUT_LISTENING);
}

static void on_drained(void *instance)
{
    instance_apply(instance, INPUT_DRAINED);
}

const struct channel_hooks messages_from_channel = {on_message, on_answer, on_consuming, on_ended};
const struct cluster_hooks messages_from_cluster = {on_sockets_changed, on_listening, on_drained};
