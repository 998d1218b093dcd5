#include "daemon/supervise/gateway.h"

#include "daemon/io/channel.h"
#include "daemon/io/listen_socket.h"
#include "daemon/keeper/descriptors.h"
#include "daemon/supervise/instance.h"
#include "daemon/supervise/routing.h"
#include "src/base/text.h"
#include "src/config/values.h"
#include "src/os/clock.h"
#include "src/os/path.h"

#include <fcntl.h>

#define PORT_TRIES 16

struct gateway {
    struct listen_socket socket;
    char *address; /* as the setting has it */
    bool activation;
    int64_t served_at;
};

static void gateway_new(struct app *app, struct listen_socket socket, const char *address,
                        bool activation)
{
    app->gateway = xmalloc(sizeof *app->gateway);
    *app->gateway = (struct gateway){socket, xstrdup(address), activation, clock_steady_ms()};
}

static json_t *make_wish(const struct app *app, const struct instance *relay)
{
    const struct app_config *config = &app->release->config;
    json_t *backends = json_array(), *draining = json_array();
    FOR_EACH_INSTANCE (app, instance) {
        int port = instance->process ? instance->process->private_port : 0;
        if (port > 0 && instance->life.phase == PHASE_DRAINING)
            json_array_append_new(draining, json_integer(port));
        else if (port > 0 && instance->process->serving && !relay->outdated)
            json_array_append_new(backends,
                                  json_pack("{s:i,s:i}", "port", port, "index", instance->index));
    }
    return json_pack("{s:o,s:o,s:b,s:b,s:b,s:I}", "backends", backends, "draining", draining,
                     "accept", !relay->outdated, "ip_hash", config->balance == BALANCE_IP_HASH,
                     "proxy_protocol", config->proxy_protocol, "wait",
                     (json_int_t)config->listen_timeout);
}

static void send_wish(const struct instance *relay)
{
    struct process *process = relay->process;
    if (!process || !process->channel)
        return;
    json_auto_t *wish = make_wish(relay->app, relay);
    AUTO_BUF struct buf line = {0};
    json_write(&line, wish);
    buf_add_char(&line, '\n');
    uint64_t hash = text_hash(line.data, line.length);
    if (hash != process->wish_hash && channel_send(process->channel, line.data, -1))
        process->wish_hash = hash;
}

/* The relay stays on, without the socket, for the connections that it still carries. */
static void gateway_close(struct app *app)
{
    FOR_EACH_INSTANCE (app, instance) {
        if (instance->role != ROLE_RELAY)
            continue;
        instance->outdated = true;
        instance_mark_unsaved(instance);
        send_wish(instance);
    }
    listen_socket_close(&app->gateway->socket);
    free(app->gateway->address);
    free(app->gateway);
    app->gateway = NULL;
    app_mark_unsaved(app);
}

static bool gateway_open(struct app *app, const struct app_config *config, struct error *error)
{
    struct listen_address address;
    struct credentials owner;
    if (!parse_listen(config->listen, &address, error) ||
        !credentials_resolve(&owner, config->uid, config->gid, error))
        return false;
    AUTO_FREE char *path = address.path ? path_join(config->cwd, address.path) : NULL;
    struct listen_request request = {path, address.host, address.port, .umask = (int)config->umask,
                                     .owner = &owner};
    struct listen_socket socket;
    int result = listen_socket_open(&socket, &request);
    credentials_free(&owner);
    if (result < 0)
        return fail(error, "cannot listen on %s: %s", config->listen, strerror(-result));
    /* Programs that take a socket expect what systemd would give them. */
    if (config->socket_activation)
        fcntl(socket.fd, F_SETFL, 0);
    gateway_new(app, socket, config->listen, config->socket_activation);
    app_mark_unsaved(app);
    return true;
}

/* The kernel does not know of a port that was given to an instance that is still booting. */
static bool port_is_promised(int port)
{
    FOR_EACH_APP (app)
        FOR_EACH_INSTANCE (app, other)
            if (other->process && other->process->private_port == port)
                return true;
    return false;
}

bool gateway_admit(struct instance *instance, struct error *error)
{
    struct app *app = instance->app;
    const struct app_config *config = &instance->process->release->config;
    if (app->gateway && (!text_equal(app->gateway->address, config->listen) ||
                         app->gateway->activation != config->socket_activation))
        gateway_close(app);
    if (!config->listen)
        return true;
    if (!app->gateway && !gateway_open(app, config, error))
        return false;
    for (int tries = 0; !config->socket_activation; tries++) {
        int port = listen_socket_free_port();
        if (port < 0 || tries == PORT_TRIES)
            return fail(error, "there is no free port for the instance");
        if (!port_is_promised(port)) {
            instance->process->private_port = port;
            break;
        }
    }
    return true;
}

static void tend_relays(struct app *app, bool carries_connections)
{
    bool needed = app->gateway && !app->gateway->activation;
    FOR_EACH_INSTANCE (app, relay) {
        if (relay->role != ROLE_RELAY || relay->life.goal == GOAL_REMOVE)
            continue;
        needed &= relay->outdated;
        send_wish(relay);
        if (relay->outdated && (!carries_connections || !relay->process))
            instance_command(relay, EVENT_REMOVE, "no longer needed");
    }
    if (needed)
        instance_apply(instance_new(app, ROLE_RELAY, -1, 0, 0), EVENT_START);
}

int64_t gateway_update(struct app *app)
{
    bool has_process = false, serving = false, stopping = false;
    FOR_EACH_INSTANCE (app, instance) {
        if (!instance->process || instance->role == ROLE_RELAY)
            continue;
        has_process = true;
        serving |= instance->process->serving;
        stopping |= instance->process->private_port > 0 && instance->life.phase >= PHASE_DRAINING;
    }
    struct gateway *gateway = app->gateway;
    int64_t now = clock_steady_ms(), give_up_at = 0;
    if (gateway && gateway->activation) {
        /* Nobody accepts on a passed socket while the app keeps crashing, so clients would hang. */
        if (serving || gateway->served_at == 0)
            gateway->served_at = serving ? 0 : now;
        give_up_at = has_process ? 0 : gateway->served_at + app->release->config.listen_timeout;
        if (!has_process && (!routing_wanted(app) || now >= give_up_at))
            gateway_close(app);
    } else if (gateway && !routing_wanted(app)) {
        gateway_close(app);
    }
    tend_relays(app, stopping);
    return app->gateway ? give_up_at : 0;
}

int gateway_fd(const struct app *app)
{
    return app->gateway ? app->gateway->socket.fd : FD_NULL;
}

char *gateway_label(const struct app *app)
{
    return app->gateway ? listen_socket_label(&app->gateway->socket) : NULL;
}

int gateway_port(const struct app *app)
{
    return app->gateway ? listen_socket_port(&app->gateway->socket) : 0;
}

bool gateway_can_drain(const struct app *app)
{
    const struct instance *relay = app_find_role(app, ROLE_RELAY);
    return relay && relay->life.run.main_alive;
}

json_t *gateway_save(const struct app *app)
{
    if (!app->gateway)
        return NULL;
    json_t *saved = listen_socket_save(&app->gateway->socket);
    json_put_str(saved, "address", app->gateway->address);
    json_put_bool(saved, "activation", app->gateway->activation);
    return saved;
}

void gateway_restore(struct app *app, const json_t *saved)
{
    const char *address = json_get_str(saved, "address");
    struct listen_socket socket;
    if (address && listen_socket_restore(&socket, saved))
        gateway_new(app, socket, address, json_get_bool(saved, "activation", false));
}
