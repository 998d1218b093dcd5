#include "daemon/supervise/traffic/relay.h"

#include "daemon/io/channel.h"
#include "daemon/supervise/reconcile/transition.h"
#include "src/base/text.h"

#include <string.h>

static json_t *make_routes(const struct app *app, const struct instance *relay)
{
    const struct app_config *config = &app->release->config;
    json_t *backends = json_array(), *draining = json_array(), *patient = json_array();
    FOR_EACH_INSTANCE (app, instance) {
        int port = instance->process ? instance->process->private_port : 0;
        if (port > 0 && instance->life.phase == PHASE_DRAINING && instance->role == ROLE_RETIRING)
            json_array_append_new(patient, json_integer(port));
        if (port > 0 && instance->life.phase == PHASE_DRAINING)
            json_array_append_new(draining, json_integer(port));
        else if (port > 0 && instance->process->serving && roles[relay->role].needed)
            json_array_append_new(backends,
                                  json_pack("{s:i,s:i}", "port", port, "index", instance->index));
    }
    /* Where there can be no cookie, as in TLS or with an older relay, the address stands in. */
    bool by_address = config->balance == BALANCE_IP_HASH || config->balance == BALANCE_COOKIE;
    json_t *routes =
        json_pack("{s:o,s:o,s:o,s:b,s:b,s:b,s:b,s:I}", "backends", backends, "draining", draining,
                  "patient", patient, "accept", roles[relay->role].needed, "ip_hash", by_address,
                  "per_connection", config->balance == BALANCE_CONNECTION, "proxy_protocol",
                  config->proxy_protocol, "wait", (json_int_t)config->listen_timeout);
    if (config->balance == BALANCE_COOKIE) {
        /* Apps on one host share their cookies, whatever their ports. */
        AUTO_FREE char *name =
            xasprintf("pm_instance_%04x", (uint16_t)text_hash(config->name, strlen(config->name)));
        json_put_str(routes, "cookie", name);
    }
    if (config->trusted_proxies)
        json_object_set_new(routes, "trusted", json_deep_copy(config->trusted_proxies));
    return routes;
}

static void send_routes(const struct instance *relay)
{
    struct process *process = relay->process;
    if (!process || !process->channel)
        return;
    json_auto_t *routes = make_routes(relay->app, relay);
    AUTO_BUF struct buf line = {0};
    json_write(&line, routes);
    buf_add_char(&line, '\n');
    uint64_t hash = text_hash(line.data, line.length);
    if (hash != process->routes_hash && channel_send(process->channel, line.data, -1))
        process->routes_hash = hash;
}

void relay_update(struct app *app, bool needed, bool busy)
{
    FOR_EACH_INSTANCE (app, relay) {
        if (instance_program(relay) != PROGRAM_RELAY || relay->life.goal == GOAL_REMOVE)
            continue;
        needed &= !roles[relay->role].needed;
        send_routes(relay);
        if (!roles[relay->role].needed && (!busy || !relay->process))
            instance_command(relay, INPUT_REMOVE, "no longer needed");
    }
    if (needed)
        instance_apply(instance_new(app, ROLE_RELAY, -1, 0, 0), INPUT_START);
}

void relay_retire(struct app *app)
{
    FOR_EACH_INSTANCE (app, relay) {
        if (instance_program(relay) == PROGRAM_RELAY && roles[relay->role].needed) {
            instance_set_role(relay, ROLE_RETIRING_RELAY);
            send_routes(relay);
        }
    }
}
