#include "daemon/supervise/triggers/cron.h"

#include "daemon/decisions/backoff.h"
#include "daemon/io/channel.h"
#include "daemon/io/log/log.h"
#include "daemon/io/watch/watch.h"
#include "daemon/supervise/commands/commands.h"
#include "daemon/supervise/dependencies/prerequisites.h"
#include "daemon/supervise/events/events.h"
#include "daemon/supervise/model/changes.h"
#include "daemon/supervise/process/process.h"
#include "daemon/supervise/reconcile/transition.h"
#include "daemon/supervise/reload/reload.h"
#include "src/base/text.h"
#include "src/config/cron.h"
#include "src/os/clock.h"
#include "src/os/home.h"
#include "src/os/path.h"

#include <inttypes.h>
#include <sys/param.h>

/* Timers run on the steady clock, so the wall clock is looked at this often, in case it jumped. */
#define WALL_CLOCK_CHECK_MS 10000
#define CLOCK_WENT_BACK_S 60

struct cron_trigger {
    struct release *armed_for;
    struct timer *cron_timer;
    time_t cron_seen;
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
    const struct order order = {.why = "cron_restart"};
    AUTO_INTLIST struct intlist ids = app_enabled_ids(app);
    if (app->release->config.schedule)
        run_scheduled(app);
    else if (app->reload_target)
        event_emit(app, NULL, EVENT_WARNING, "skipped cron_restart: a reload is under way");
    else if ((int)ids.count == app_count(app))
        app_reload(&order, app, app->release, 0);
    else
        app_restart(&order, app, &ids, app->release, 0);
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
    time_t now = wall_ms / 1000;
    bool due = app->cron_due > 0 && now >= app->cron_due;
    if (due || app->cron_due == 0 || now < trigger->cron_seen - CLOCK_WENT_BACK_S) {
        app->cron_due = cron_next(cron_of(&trigger->armed_for->config), now);
        changes_note_app(app);
    }
    trigger->cron_seen = now;
    if (app->cron_due > 0)
        timer_set(&trigger->cron_timer,
                  clock_steady_ms() + MIN(app->cron_due * 1000 - wall_ms, WALL_CLOCK_CHECK_MS),
                  check_cron, app);
    if (due)
        on_cron_time(app);
}

static void disarm(struct app *app)
{
    struct cron_trigger *trigger = app->cron_trigger;
    timer_cancel(&trigger->cron_timer);
    app->cron_due = 0;
    release_drop(trigger->armed_for);
    free(trigger);
    app->cron_trigger = NULL;
}

void cron_trigger_update(struct app *app)
{
    const struct app_config *config = &app->release->config;
    bool wanted = (cron_of(config)) && !supervisor.shutting_down && app_is_enabled(app);
    if (app->cron_trigger && (!wanted || app->cron_trigger->armed_for != app->release))
        disarm(app);
    if (app->cron_trigger || !wanted)
        return;
    struct cron_trigger *trigger = app->cron_trigger = xcalloc(1, sizeof *trigger);
    trigger->armed_for = release_hold(app->release);
    check_cron(app);
}
