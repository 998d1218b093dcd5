#include "daemon/supervise/traffic/app_socket.h"

#include "daemon/io/channel.h"
#include "daemon/io/listen_socket.h"
#include "daemon/keeper/descriptors.h"
#include "daemon/supervise/reconcile/reconcile.h"
#include "daemon/supervise/reconcile/transition.h"
#include "daemon/supervise/traffic/private_port.h"
#include "daemon/supervise/traffic/routing.h"
#include "src/base/text.h"
#include "src/config/values.h"
#include "src/os/clock.h"
#include "src/os/path.h"

#include <fcntl.h>

struct app_socket {
    struct listen_socket socket;
    char *address; /* as the setting has it */
    bool activation;
    int64_t served_at;
};

static void app_socket_new(struct app *app, struct listen_socket socket, const char *address,
                           bool activation)
{
    app->app_socket = xmalloc(sizeof *app->app_socket);
    *app->app_socket = (struct app_socket){socket, xstrdup(address), activation, clock_steady_ms()};
}

static json_t *make_routes(const struct app *app, const struct instance *relay)
{
    const struct app_config *config = &app->release->config;
    json_t *backends = json_array(), *draining = json_array();
    FOR_EACH_INSTANCE (app, instance) {
        int port = instance->process ? instance->process->private_port : 0;
        if (port > 0 && instance->life.phase == PHASE_DRAINING)
            json_array_append_new(draining, json_integer(port));
        else if (port > 0 && instance->process->serving && roles[relay->role].needed)
            json_array_append_new(backends,
                                  json_pack("{s:i,s:i}", "port", port, "index", instance->index));
    }
    return json_pack("{s:o,s:o,s:b,s:b,s:b,s:I}", "backends", backends, "draining", draining,
                     "accept", roles[relay->role].needed, "ip_hash",
                     config->balance == BALANCE_IP_HASH, "proxy_protocol", config->proxy_protocol,
                     "wait", (json_int_t)config->listen_timeout);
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

/* The relay stays on, without the socket, for the connections that it still carries. */
static void app_socket_close(struct app *app)
{
    FOR_EACH_INSTANCE (app, instance) {
        if (instance->role != ROLE_RELAY)
            continue;
        instance_set_role(instance, ROLE_RETIRING_RELAY);
        send_routes(instance);
    }
    listen_socket_close(&app->app_socket->socket);
    free(app->app_socket->address);
    free(app->app_socket);
    app->app_socket = NULL;
}

static bool app_socket_open(struct app *app, const struct app_config *config, struct error *error)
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
    app_socket_new(app, socket, config->listen, config->socket_activation);
    reconcile_app(app);
    return true;
}

bool app_socket_is_ready(struct instance *instance, const struct release *release)
{
    struct app *app = instance->app;
    const struct app_config *config = &release->config;
    if (app->app_socket && (!text_equal(app->app_socket->address, config->listen) ||
                            app->app_socket->activation != config->socket_activation))
        app_socket_close(app);
    return true;
}

bool app_socket_admit(struct instance *instance, struct error *error)
{
    struct app *app = instance->app;
    const struct app_config *config = &instance->process->release->config;
    app_socket_is_ready(instance, instance->process->release);
    if (!config->listen)
        return true;
    if (!app->app_socket && !app_socket_open(app, config, error))
        return false;
    return config->socket_activation || private_port_assign(instance, error);
}

static void review_relays(struct app *app, bool carries_connections)
{
    bool needed = app->app_socket && !app->app_socket->activation;
    FOR_EACH_INSTANCE (app, relay) {
        if (instance_program(relay) != PROGRAM_RELAY || relay->life.goal == GOAL_REMOVE)
            continue;
        needed &= !roles[relay->role].needed;
        send_routes(relay);
        if (!roles[relay->role].needed && (!carries_connections || !relay->process))
            instance_command(relay, INPUT_REMOVE, "no longer needed");
    }
    if (needed)
        instance_apply(instance_new(app, ROLE_RELAY, -1, 0, 0), INPUT_START);
}

int64_t app_socket_update(struct app *app)
{
    bool has_process = false, serving = false, stopping = false;
    FOR_EACH_INSTANCE (app, instance) {
        if (!instance->process || instance_program(instance) == PROGRAM_RELAY)
            continue;
        private_port_register(instance);
        has_process = true;
        serving |= instance->process->serving;
        stopping |= instance->process->private_port > 0 && lifecycle_is_ending(&instance->life) &&
                    !lifecycle_can_serve(&instance->life);
    }
    struct app_socket *app_socket = app->app_socket;
    int64_t now = clock_steady_ms(), give_up_at = 0;
    if (app_socket && app_socket->activation) {
        /* Nobody accepts on a passed socket while the app keeps crashing, so clients would hang. */
        if (serving || app_socket->served_at == 0)
            app_socket->served_at = serving ? 0 : now;
        give_up_at = has_process ? 0 : app_socket->served_at + app->release->config.listen_timeout;
        if (!has_process && (!routing_wanted(app) || now >= give_up_at))
            app_socket_close(app);
    } else if (app_socket && !routing_wanted(app)) {
        app_socket_close(app);
    }
    review_relays(app, stopping);
    return app->app_socket ? give_up_at : 0;
}

int app_socket_fd(const struct app *app)
{
    return app->app_socket ? app->app_socket->socket.fd : FD_NULL;
}

char *app_socket_label(const struct app *app)
{
    return app->app_socket ? listen_socket_label(&app->app_socket->socket) : NULL;
}

int app_socket_port(const struct app *app)
{
    return app->app_socket ? listen_socket_port(&app->app_socket->socket) : 0;
}

bool app_socket_can_drain(const struct app *app)
{
    const struct instance *relay = app_find_program(app, PROGRAM_RELAY);
    return relay && relay->life.run.main_alive;
}

json_t *app_socket_save(const struct app *app)
{
    if (!app->app_socket)
        return NULL;
    json_t *saved = listen_socket_save(&app->app_socket->socket);
    json_put_str(saved, "address", app->app_socket->address);
    json_put_bool(saved, "activation", app->app_socket->activation);
    return saved;
}

void app_socket_restore(struct app *app, const json_t *saved)
{
    const char *address = json_get_str(saved, "address");
    struct listen_socket socket;
    if (address && listen_socket_restore(&socket, saved))
        app_socket_new(app, socket, address, json_get_bool(saved, "activation", false));
}
