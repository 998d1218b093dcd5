#include "daemon/supervise/traffic/app_socket.h"

#include "daemon/io/cluster/cluster.h"
#include "daemon/io/socket_jobs.h"
#include "daemon/keeper/descriptors.h"
#include "daemon/supervise/reconcile/reconcile.h"
#include "daemon/supervise/traffic/held_ports.h"
#include "daemon/supervise/traffic/private_port.h"
#include "daemon/supervise/traffic/relay.h"
#include "daemon/supervise/traffic/summary.h"
#include "src/base/text.h"
#include "src/config/values.h"
#include "src/os/clock.h"
#include "src/os/path.h"

#include <fcntl.h>
#include <sys/param.h>

/* A bind gets listen_timeout, but at least this. */
#define BIND_TIMEOUT_MIN_MS 5000

/* It exists while a socket is being bound, is open or is closing, or a failure is to be told. */
struct app_socket {
    /* Of the socket that is open, or else was last asked for. */
    char *address;
    char *folder;
    struct traffic_socket state;
    struct listen_socket socket; /* its fd is -1 unless it is open */

    struct socket_job *binding;
    int64_t bind_deadline;
    char *failure;
    struct intlist waiting; /* the keys of instances that wait for the bind, or for its failure */
    struct closing_sockets closing;
};

static void on_closed(void *app)
{
    reconcile_app(app);
}

static struct app_socket *find_or_add(struct app *app)
{
    if (!app->app_socket) {
        app->app_socket = xmalloc(sizeof *app->app_socket);
        *app->app_socket =
            (struct app_socket){.socket.fd = -1, .closing = {.closed = on_closed, .owner = app}};
    }
    return app->app_socket;
}

static void forget_bind(struct app_socket *held)
{
    free(held->failure);
    held->failure = NULL;
    intlist_free(&held->waiting);
}

static void set_address(struct app_socket *held, const char *address, const char *folder,
                        bool activation)
{
    free(held->address);
    free(held->folder);
    held->address = xstrdup(address);
    held->folder = xstrdup(folder);
    held->state = (struct traffic_socket){.activation = activation};
}

static bool is_open(const struct app *app)
{
    return app->app_socket && app->app_socket->socket.fd >= 0;
}

static bool suits(const struct app_socket *held, const struct app_config *config)
{
    return text_equal(held->address, config->listen) &&
           held->state.activation == config->socket_activation;
}

static bool was_asked_for(const struct app_socket *held, const struct app_config *config)
{
    return suits(held, config) && text_equal(held->folder, config->cwd);
}

static void close_socket(struct app *app)
{
    /* First, or the next daemon could find instances that should serve, and no socket. */
    supervisor.hooks->commit();
    relay_retire(app);
    socket_close(&app->app_socket->socket, &app->app_socket->closing);
}

/* `failure` may be NULL. */
static void end_bind(struct app *app, const char *failure)
{
    struct app_socket *held = app->app_socket;
    socket_bind_cancel(&held->binding, &held->closing);
    held->failure = failure ? xstrdup(failure) : NULL;
    intlist_sort(&held->waiting);
    FOR_EACH_INSTANCE (app, instance)
        if (instance->life.phase == PHASE_QUEUED)
            reconcile_instance(instance);
    reconcile_app(app);
}

static void fail_bind(struct app *app, const char *cause)
{
    AUTO_FREE char *failure = xasprintf("cannot listen on %s: %s", app->app_socket->address, cause);
    end_bind(app, failure);
}

static void on_bound(void *data, const struct bind_result *result)
{
    struct app *app = data;
    struct app_socket *held = app->app_socket;
    held->binding = NULL;
    if (result->code < 0 && !result->error.text[0]) {
        fail_bind(app, strerror(-result->code));
    } else if (result->code < 0) {
        end_bind(app, result->error.text);
    } else {
        held->socket = result->socket;
        held->state.fresh = true;
        /* Programs that take a socket expect what systemd would give them. */
        if (held->state.activation)
            fcntl(held->socket.fd, F_SETFL, 0);
        end_bind(app, NULL);
    }
}

static void begin_bind(struct app *app, const struct app_config *config)
{
    struct app_socket *held = app->app_socket;
    forget_bind(held);
    set_address(held, config->listen, config->cwd, config->socket_activation);
    /* The app may have been a cluster, or a plain Node app, on the same port. */
    FOR_EACH_INSTANCE (app, instance)
        held_ports_close(instance);
    if (app->cluster)
        cluster_close_all(app->cluster);
    struct listen_address address;
    struct error error;
    if (!parse_listen(config->listen, &address, &error)) {
        end_bind(app, error.text);
        return;
    }
    AUTO_FREE char *path = address.path ? path_join(config->cwd, address.path) : NULL;
    struct listen_request request = {
        .file = socket_file_new(path, config->uid, config->gid),
        .mode.umask = (int)config->umask,
        .host = xstrdup(address.host),
        .port = address.port,
    };
    held->binding = socket_bind(request, on_bound, app);
    held->bind_deadline = clock_steady_ms() + MAX(config->listen_timeout, BIND_TIMEOUT_MIN_MS);
    reconcile_app(app);
}

bool app_socket_is_ready(struct instance *instance, const struct release *release)
{
    struct app *app = instance->app;
    const struct app_config *config = &release->config;
    if (is_open(app) && !suits(app->app_socket, config)) {
        close_socket(app);
        reconcile_app(app);
    }
    if (!config->listen || is_open(app))
        return true;
    struct app_socket *held = find_or_add(app);
    if (held->failure && was_asked_for(held, config) &&
        intlist_contains(&held->waiting, instance->key))
        return true;
    if (!held->binding)
        begin_bind(app, config);
    intlist_add(&held->waiting, instance->key);
    return false;
}

/* So that its next start tries again. */
static void stop_waiting(struct intlist *waiting, int key)
{
    size_t kept = 0;
    for (size_t i = 0; i < waiting->count; i++)
        if (waiting->items[i] != key)
            waiting->items[kept++] = waiting->items[i];
    waiting->count = kept;
}

bool app_socket_admit(struct instance *instance, struct error *error)
{
    struct app_socket *held = instance->app->app_socket;
    const struct app_config *config = &instance->process->release->config;
    if (!config->listen)
        return true;
    if (!is_open(instance->app)) {
        stop_waiting(&held->waiting, instance->key);
        return fail(error, "%s", held->failure);
    }
    held->state.fresh = false;
    return config->socket_activation || private_port_assign(instance, error);
}

static bool bind_is_awaited(const struct app *app)
{
    FOR_EACH_INSTANCE (app, instance)
        if (instance->life.phase == PHASE_QUEUED && instance_runs_app(instance) &&
            was_asked_for(app->app_socket, &instance_release(instance)->config))
            return true;
    return false;
}

static int64_t update_bind(struct app *app, int64_t now)
{
    struct app_socket *held = app->app_socket;
    if (!bind_is_awaited(app)) {
        if (held->binding)
            end_bind(app, NULL);
        forget_bind(held);
    } else if (held->binding && now >= held->bind_deadline) {
        fail_bind(app, "its disk or a name lookup does not answer");
    }
    return held->binding ? held->bind_deadline : 0;
}

static int64_t update_socket(struct app *app, const struct traffic *traffic, int64_t now)
{
    int64_t closes_at = traffic_socket_closes_at(traffic, &app->app_socket->state,
                                                 app->release->config.listen_timeout, now);
    if (closes_at <= now)
        close_socket(app);
    return traffic_wake_at(closes_at, now);
}

static void free_if_unused(struct app *app)
{
    struct app_socket *held = app->app_socket;
    if (is_open(app) || held->binding || held->failure || held->closing.jobs)
        return;
    forget_bind(held);
    free(held->address);
    free(held->folder);
    free(held);
    app->app_socket = NULL;
}

int64_t app_socket_update(struct app *app)
{
    struct traffic traffic = traffic_of_app(app);
    int64_t now = clock_steady_ms(), wake_at = 0;
    private_ports_register(app);
    if (app->app_socket) {
        wake_at = is_open(app) ? update_socket(app, &traffic, now) : update_bind(app, now);
        free_if_unused(app);
    }
    relay_update(app, is_open(app) && !app->app_socket->state.activation,
                 traffic.any_relayed_ending);
    return wake_at;
}

int app_socket_fd(const struct app *app)
{
    return is_open(app) ? app->app_socket->socket.fd : FD_NULL;
}

char *app_socket_label(const struct app *app)
{
    return is_open(app) ? listen_socket_label(&app->app_socket->socket) : NULL;
}

int app_socket_port(const struct app *app)
{
    return is_open(app) ? listen_socket_port(&app->app_socket->socket) : 0;
}

bool app_socket_can_drain(const struct app *app)
{
    const struct instance *relay = app_find_program(app, PROGRAM_RELAY);
    return relay && relay->life.run.main_alive;
}

bool app_socket_is_closing(const struct app *app)
{
    return app->app_socket && app->app_socket->closing.jobs;
}

/* A bind needs no record: its instances are still queued, and ask the next daemon again. */
json_t *app_socket_save(const struct app *app)
{
    const struct app_socket *held = app->app_socket;
    if (!held)
        return NULL;
    json_t *saved = is_open(app) ? listen_socket_save(&held->socket) : json_object();
    json_put_str(saved, "address", held->address);
    json_put_bool(saved, "activation", held->state.activation);
    if (held->closing.jobs)
        json_put(saved, "closing", closing_sockets_save(&held->closing));
    return saved;
}

void app_socket_restore(struct app *app, const json_t *saved)
{
    const struct app_config *config = &app->release->config;
    const char *address = json_get_str(saved, "address");
    if (!address)
        return;
    struct app_socket *held = find_or_add(app);
    set_address(held, address, config->cwd, json_get_bool(saved, "activation", false));
    if (listen_socket_restore(&held->socket, saved))
        listen_socket_assume_owner(&held->socket, config->uid, config->gid);
    closing_sockets_restore(&held->closing, json_object_get(saved, "closing"));
}
