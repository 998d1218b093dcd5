#include "daemon/supervise/reload/reload.h"

#include "daemon/supervise/dependencies/prerequisites.h"
#include "daemon/supervise/events/events.h"
#include "daemon/supervise/operations/app_control.h"
#include "daemon/supervise/operations/operation.h"
#include "daemon/supervise/process/pid_file.h"
#include "daemon/supervise/reconcile/reconcile.h"
#include "daemon/supervise/reconcile/transition.h"
#include "src/base/text.h"
#include "src/os/clock.h"

#include <sys/param.h>

static bool shares_port_with(const struct process *process, const struct release *release)
{
    const struct app_config *old = &process->release->config, *new = &release->config;
    return process->cluster == release_is_cluster(release) &&
           text_equal(old->listen, new->listen) && old->socket_activation == new->socket_activation;
}

const char *reload_obstacle(struct app *app, struct release *release)
{
    const struct app_config *config = &release->config;
    if (!config->autorestart || config->schedule)
        return "it is a job";
    if (!release_is_cluster(release) && !config->listen)
        return "two copies of it could not share its port. To reload without a gap, set "
               "`instances` (-i 1 will do) for a Node app, or `listen` for any other";
    FOR_EACH_INSTANCE (app, instance)
        if (instance_is_listed(instance) && instance->process &&
            !shares_port_with(instance->process, release))
            return "the way in which it shares its port (`instances`, `exec_mode`, `listen`) "
                   "changed";
    return NULL;
}

static void dismiss(struct instance *successor, const char *why)
{
    instance_set_role(successor, ROLE_RETIRING);
    instance_command(successor, INPUT_REMOVE, why);
}

static void clear(struct app *app, const char *why)
{
    FOR_EACH_INSTANCE (app, instance) {
        if (roles[instance->role].on_trial)
            dismiss(instance, why);
        if (instance_is_listed(instance) && instance->outdated)
            instance_set_outdated(instance, false);
    }
    release_assign(&app->reload_target, NULL);
    reconcile_app(app);
}

void reload_begin(struct app *app, struct release *release, struct instance *only, int count,
                  int parallel, const char *why)
{
    release_hold(release);
    clear(app, "a newer reload took over");
    app->reload_target = release;
    app->reload_count = count;
    app->rollout = (struct rollout){.parallel = parallel ? parallel : MAX(2, app_count(app) / 4)};
    FOR_EACH_INSTANCE (app, instance) {
        if (instance_counts(instance) && (!only || instance == only))
            instance_set_outdated(instance, true);
    }
    if (only)
        app->is_restoring = true;
    else
        setup_demand(app);
    event_emit(app, only, EVENT_RELOAD, "%s", why);
}

void reload_cancel(struct app *app, const char *why)
{
    if (!app->reload_target)
        return;
    event_emit(app, NULL, EVENT_RELOAD_FAILED, "%s", why);
    operations_fail_all(app, EXPECT_RELOADED, why);
    clear(app, "the reload was given up");
}

static void launch_successor(const struct instance *primary)
{
    struct instance *successor =
        instance_new(primary->app, ROLE_SUCCESSOR, primary->id, primary->index, 0);
    instance_set_commanded(successor, true);
    successor->must_listen = primary->process && primary->life.run.listening;
    successor->life.restarts = primary->life.restarts + 1;
    instance_apply(successor, INPUT_START);
}

static void promote(struct instance *primary)
{
    struct instance *successor = primary->successor;
    struct app *app = primary->app;
    instance_set_enabled(successor, true);
    successor->created_at = primary->created_at;
    successor->dropped_log_bytes += primary->dropped_log_bytes;
    release_assign(&app->release, app->reload_target);

    if (primary->process)
        pid_file_remove_soon(primary);
    instance_set_role(successor, ROLE_RETIRING);
    instance_set_role(primary, ROLE_RETIRING);
    instance_set_role(successor, ROLE_PRIMARY);
    pid_file_write_soon(successor);
    instance_command(primary, INPUT_REMOVE, "replaced by a reload");
}

static struct rollout_slot slot_of(const struct instance *primary)
{
    return rollout_slot_for(primary->successor ? &primary->successor->life : NULL);
}

static bool is_outdated(const struct instance *instance)
{
    return instance_counts(instance) && instance->outdated;
}

/* Why the reload cannot go on, or NULL. Allocated. */
static char *find_failure(const struct app *app)
{
    FOR_EACH_INSTANCE (app, instance) {
        if (instance->role == ROLE_SETUP && instance->life.phase == PHASE_WAITING)
            return xasprintf("its setup step %s", instance->reason);
        if (is_outdated(instance) && slot_of(instance).successor == SUCCESSOR_FAILED)
            return xasprintf("the new instance %s", instance->successor->reason);
    }
    return app->wait_failed ? xasprintf("the new instance %s", app->waits_for) : NULL;
}

static void finish(struct app *app)
{
    int count = app->reload_count;
    event_emit(app, NULL, EVENT_RELOADED, "reloaded");
    clear(app, "the reload is over");
    if (count > 0)
        app_set_count(app, count, true);
}

/* A program that is passed its socket gives no sign that it has booted, so it gets the longest. */
static int64_t trial_length(const struct release *release)
{
    const struct app_config *config = &release->config;
    bool blind = config->socket_activation && !config->wait_ready &&
                 !config->health_check.command && !json_object_get(release->spec, "min_uptime");
    return blind ? MIN_UPTIME_CAP_MS : MIN(config->min_uptime, MIN_UPTIME_CAP_MS);
}

int64_t reload_advance(struct app *app)
{
    if (!app->reload_target)
        return 0;
    AUTO_FREE char *failure = find_failure(app);
    if (failure) {
        reload_cancel(app, failure);
        return 0;
    }
    size_t count = 0, room = app_count(app);
    AUTO_FREE struct instance **primaries = xcalloc(room, sizeof(struct instance *));
    AUTO_FREE struct rollout_slot *slots = xcalloc(room, sizeof *slots);
    FOR_EACH_INSTANCE (app, instance) {
        if (is_outdated(instance)) {
            primaries[count] = instance;
            slots[count++] = slot_of(instance);
        } else if (instance->successor) {
            dismiss(instance->successor, "its place was scaled away");
        }
    }
    app->rollout.trial_ms = trial_length(app->reload_target);
    enum verdict verdict = rollout_decide(&app->rollout, slots, count, clock_steady_ms());
    for (size_t i = 0; i < count; i++) {
        if (slots[i].move == MOVE_LAUNCH)
            launch_successor(primaries[i]);
        else if (slots[i].move == MOVE_PROMOTE)
            promote(primaries[i]);
    }
    if (verdict == VERDICT_DONE)
        finish(app);
    return app->rollout.wake_at;
}
