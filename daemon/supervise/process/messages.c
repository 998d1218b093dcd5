#include "daemon/supervise/process/messages.h"

#include "daemon/io/log/log.h"
#include "daemon/io/log4js.h"
#include "daemon/supervise/reconcile/reconcile.h"
#include "daemon/supervise/reconcile/transition.h"
#include "daemon/supervise/traffic/held_ports.h"
#include "daemon/supervise/traffic/private_port.h"

static void on_cluster_message(struct instance *instance, const json_t *message)
{
    if (instance->process->worker)
        worker_handle_message(instance->process->worker, message);
    else
        held_ports_handle_message(instance, message);
}

static void on_agent_socket(struct instance *instance, const json_t *message)
{
    on_cluster_message(instance, json_object_get(message, "msg"));
}

static void on_ready(struct instance *instance, UNUSED const json_t *message)
{
    instance_apply(instance, INPUT_SAID_READY);
}

static void on_log4js(struct instance *instance, const json_t *message)
{
    AUTO_BUF struct buf line = {0};
    if (log4js_render(message, &line))
        log_capture_add(instance->process->log, line.data, line.length);
}

static void apply_to_port(const struct instance *relay, int64_t port, enum input_kind input)
{
    struct instance *holder = private_port_holder(port);
    if (holder && holder->app == relay->app)
        instance_apply(holder, input);
}

static void on_relay_streaming(struct instance *relay, const json_t *message)
{
    apply_to_port(relay, json_get_int(message, "streaming", 0), INPUT_STREAMING);
}

static void on_relay_drained(struct instance *relay, const json_t *message)
{
    apply_to_port(relay, json_get_int(message, "drained", 0), INPUT_DRAINED);
}

static void on_relay_counts(struct instance *relay, const json_t *message)
{
    struct instance *holder = private_port_holder(json_get_int(message, "counts", 0));
    if (holder && holder->app == relay->app)
        holder->process->relayed = (struct request_counts){
            .requests = json_get_int(message, "requests", 0),
            .client_errors = json_get_int(message, "client_errors", 0),
            .server_errors = json_get_int(message, "server_errors", 0),
            .time = json_get_int(message, "time", 0),
        };
}

/* Only a message that has a route is parsed, so an app's other messages cost next to nothing. */
static const struct route {
    enum program sender;
    const char *opening;
    size_t max_size;
    void (*handle)(struct instance *instance, const json_t *message);
} routes[] = {
    {PROGRAM_APP, "{\"cmd\":\"NODE_CLUSTER\"", CLUSTER_MAX_MESSAGE, on_cluster_message},
    {PROGRAM_APP, "{\"cmd\":\"NODE_PM\"", CLUSTER_MAX_MESSAGE, on_cluster_message},
    {PROGRAM_APP, CHANNEL_AGENT_SOCKET, CLUSTER_MAX_MESSAGE, on_agent_socket},
    {PROGRAM_APP, "\"ready\"", CHANNEL_MAX_MESSAGE, on_ready},
    {PROGRAM_APP, "{\"topic\":\"log4js:", CHANNEL_MAX_MESSAGE, on_log4js},
    {PROGRAM_RELAY, "{\"streaming\"", CHANNEL_MAX_MESSAGE, on_relay_streaming},
    {PROGRAM_RELAY, "{\"counts\"", CHANNEL_MAX_MESSAGE, on_relay_counts},
    {PROGRAM_RELAY, "{\"drained\"", CHANNEL_MAX_MESSAGE, on_relay_drained},
};

static const struct route *find_route(enum program sender, struct line line)
{
    for (const struct route *route = routes; route < routes + COUNT_OF(routes); route++)
        if (route->sender == sender && line.size <= route->max_size &&
            line_starts_with(line, route->opening))
            return route;
    return NULL;
}

static void on_message(void *instance, struct line line)
{
    const struct route *route = find_route(instance_program(instance), line);
    struct error ignored;
    json_auto_t *message = route ? json_read(line.text, line.size, &ignored) : NULL;
    if (message)
        route->handle(instance, message);
}

static void on_answer(void *data, const json_t *answer)
{
    const struct instance *instance = data;
    if (instance->process->worker)
        worker_handle_answer(instance->process->worker, answer);
}

static void on_channel_changed(void *instance)
{
    instance_changed(instance);
}

static void commit(void)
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
    commit();
}

static void on_listening(void *instance)
{
    instance_apply(instance, INPUT_LISTENING);
}

static void on_streaming(void *instance)
{
    instance_apply(instance, INPUT_STREAMING);
}

static void on_drained(void *instance)
{
    instance_apply(instance, INPUT_DRAINED);
}

static void on_socket_closed(void *app)
{
    reconcile_app(app);
}

const struct channel_hooks messages_from_channel = {on_message, on_answer, on_channel_changed,
                                                    commit, on_ended};
const struct cluster_hooks messages_from_cluster = {on_sockets_changed, on_listening, on_streaming,
                                                    on_drained, on_socket_closed};
