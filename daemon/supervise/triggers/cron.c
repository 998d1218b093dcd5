#include "daemon/supervise/triggers/cron.h"

#include "daemon/decisions/cron_clock.h"
#include "daemon/supervise/dependencies/prerequisites.h"
#include "daemon/supervise/events/events.h"
#include "daemon/supervise/model/changes.h"
#include "daemon/supervise/operations/app_control.h"
#include "daemon/supervise/reconcile/transition.h"
#include "src/os/clock.h"

struct cron_trigger {
    struct release *armed_for;
    struct timer *timer;
    struct cron_clock clock;
};

static void run_scheduled(struct app *app)
{
    FOR_EACH_INSTANCE (app, instance) {
        if (!instance_counts(instance) || !instance->enabled)
            continue;
        if (lifecycle_is_active(&instance->life)) {
            event_emit(app, instance, EVENT_WARNING,
                       "skipped a scheduled run: the last has not ended");
            continue;
        }
        setup_demand(app);
        instance_set_commanded(instance, true);
        instance_apply(instance, INPUT_START);
    }
}

static void on_cron_time(struct app *app)
{
    const struct origin origin = {.why = "cron_restart"};
    AUTO_INTLIST struct intlist ids = app_enabled_ids(app);
    if (app->release->config.schedule)
        run_scheduled(app);
    else if (app->reload_target)
        event_emit(app, NULL, EVENT_WARNING, "skipped cron_restart: a reload is under way");
    else if ((int)ids.count == app_count(app))
        app_reload(&origin, app, app->release, 0);
    else
        app_restart(&origin, app, &ids, app->release, 0);
}

static const char *cron_of(const struct app_config *config)
{
    return config->schedule ? config->schedule : config->cron_restart;
}

static void check_cron(void *data)
{
    struct app *app = data;
    struct cron_trigger *trigger = app->cron_trigger;
    int64_t wall_ms = clock_wall_ms();
    bool due = cron_clock_step(&trigger->clock, cron_of(&trigger->armed_for->config), wall_ms);
    /* The journal gets the next time and the run in one commit: it is neither lost nor repeated. */
    if (app->cron_due != trigger->clock.due)
        changes_note_app(app);
    app->cron_due = trigger->clock.due;
    int64_t wait = cron_clock_wait(&trigger->clock, wall_ms);
    if (wait > 0)
        timer_set(&trigger->timer, clock_steady_ms() + wait, check_cron, app);
    if (due)
        on_cron_time(app);
}

static void disarm(struct app *app)
{
    struct cron_trigger *trigger = app->cron_trigger;
    timer_cancel(&trigger->timer);
    app->cron_due = 0;
    release_drop(trigger->armed_for);
    free(trigger);
    app->cron_trigger = NULL;
}

void cron_trigger_update(struct app *app)
{
    const struct app_config *config = &app->release->config;
    bool wanted = cron_of(config) && !supervisor.shutting_down && app_is_enabled(app);
    if (app->cron_trigger && (!wanted || app->cron_trigger->armed_for != app->release))
        disarm(app);
    if (!wanted)
        app->cron_due = 0; /* the last daemon may have died before it disarmed */
    if (app->cron_trigger || !wanted)
        return;
    struct cron_trigger *trigger = app->cron_trigger = xcalloc(1, sizeof *trigger);
    trigger->armed_for = release_hold(app->release);
    trigger->clock.due = app->cron_due;
    check_cron(app);
}
