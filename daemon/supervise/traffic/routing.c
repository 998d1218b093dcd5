#include "daemon/supervise/traffic/routing.h"

#include "daemon/io/cluster/cluster.h"
#include "daemon/supervise/traffic/app_socket.h"
#include "daemon/supervise/traffic/held_ports.h"
#include "daemon/supervise/traffic/summary.h"
#include "src/os/clock.h"

static int64_t update_cluster(struct app *app, const struct traffic *traffic, int64_t now)
{
    const struct app_config *config = &app->release->config;
    cluster_configure(app->cluster, app, config->balance, config->listen_timeout);
    if (!traffic->wanted) {
        /* First, or the next daemon could find instances that should serve, and no sockets. */
        supervisor.hooks->commit();
        cluster_close_all(app->cluster);
        return 0;
    }
    int64_t expected_until = traffic_expects_listeners_until(traffic);
    int64_t due =
        cluster_close_unused(app->cluster, now < expected_until ? config->listen_timeout : 0);
    return due ? timer_sooner(due, traffic_wake_at(expected_until, now)) : 0;
}

int64_t routing_update(struct app *app)
{
    int64_t now = clock_steady_ms(), wake_at = held_ports_update(app);
    if (!app->cluster && !app->app_socket)
        return wake_at;
    struct traffic traffic = traffic_of_app(app);
    FOR_EACH_INSTANCE (app, instance) {
        struct process *process = instance->process;
        if (!process)
            continue;
        struct traffic_instance one = traffic_of_instance(instance);
        int64_t serves_from = traffic_serves_from(&traffic, &one);
        wake_at = timer_sooner(wake_at, traffic_wake_at(serves_from, now));
        process->serving = serves_from <= now;
        if (process->worker)
            worker_set_in_rotation(process->worker, process->serving);
    }
    return app->cluster ? timer_sooner(wake_at, update_cluster(app, &traffic, now)) : wake_at;
}

bool routing_is_closing(const struct app *app)
{
    return app_socket_is_closing(app) || (app->cluster && cluster_is_closing(app->cluster));
}
