#include "daemon/supervise/traffic/routing.h"

#include "daemon/io/cluster/cluster.h"
#include "daemon/supervise/monitor/health.h"
#include "src/os/clock.h"

/* With nobody else to serve, one that listens but has not said "ready" stands in after this long.
 */
#define STAND_IN_AFTER_MS 3000
/* An instance that listens on one port may be about to ask for another. */
#define MORE_PORTS_MS 1000

static bool is_online(const struct instance *instance)
{
    return instance_is_listed(instance) && lifecycle_can_serve(&instance->life);
}

static bool could_stand_in(const struct instance *instance)
{
    const struct run *run = &instance->life.run;
    return instance_is_listed(instance) && instance->life.phase == PHASE_STARTING &&
           run->listening &&
           (run->healthy || !health_is_configured(&instance->process->release->config));
}

bool routing_wanted(const struct app *app)
{
    FOR_EACH_INSTANCE (app, instance)
        if (instance_program(instance) != PROGRAM_RELAY &&
            (lifecycle_wants_to_run(&instance->life) || is_online(instance)))
            return true;
    return false;
}

static int64_t close_idle_sockets(struct app *app, int64_t now)
{
    int64_t patience = app->release->config.listen_timeout, grace = 0, wake_at = 0;
    if (!routing_wanted(app)) {
        cluster_close_all(app->cluster);
        return 0;
    }
    FOR_EACH_INSTANCE (app, instance) {
        const struct run *run = &instance->life.run;
        bool listens = instance->life.phase == PHASE_ONLINE && run->listening;
        if (listens && now < run->ready_at + MORE_PORTS_MS)
            wake_at = timer_sooner(wake_at, run->ready_at + MORE_PORTS_MS);
        if (wake_at || (!listens && lifecycle_wants_to_run(&instance->life)))
            grace = patience;
    }
    int64_t due = cluster_close_unused(app->cluster, grace);
    cluster_configure(app->cluster, app->release->config.balance, patience);
    return due ? timer_sooner(wake_at, due) : 0;
}

int64_t routing_update(struct app *app)
{
    if (!app->cluster && !app->app_socket)
        return 0;
    int64_t now = clock_steady_ms(), wake_at = 0;
    bool any_online = false;
    FOR_EACH_INSTANCE (app, instance)
        any_online |= is_online(instance);
    FOR_EACH_INSTANCE (app, instance) {
        struct process *process = instance->process;
        if (!process)
            continue;
        int64_t stands_in_at = instance->life.run.started_at + STAND_IN_AFTER_MS;
        bool stand_in = !any_online && could_stand_in(instance);
        if (stand_in && now < stands_in_at)
            wake_at = timer_sooner(wake_at, stands_in_at);
        process->serving = is_online(instance) || (stand_in && now >= stands_in_at);
        if (process->worker)
            worker_set_in_rotation(process->worker, process->serving);
    }
    return app->cluster ? timer_sooner(wake_at, close_idle_sockets(app, now)) : wake_at;
}

bool routing_is_closing(UNUSED const struct app *app)
{
    return false;
}
