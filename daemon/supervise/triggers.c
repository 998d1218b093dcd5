#include "daemon/supervise/triggers.h"

#include "daemon/core/backoff.h"
#include "daemon/io/channel.h"
#include "daemon/io/log/log.h"
#include "daemon/io/watch/watch.h"
#include "daemon/supervise/commands.h"
#include "daemon/supervise/events.h"
#include "daemon/supervise/gates.h"
#include "daemon/supervise/instance.h"
#include "daemon/supervise/process.h"
#include "daemon/supervise/reload.h"
#include "src/base/text.h"
#include "src/config/cron.h"
#include "src/os/clock.h"
#include "src/os/home.h"
#include "src/os/path.h"

#include <inttypes.h>
#include <sys/param.h>

#define LIMITS_INTERVAL_MS 1000
/* After a reload for memory, in case it failed and the old instance is still there. */
#define MEMORY_RETRY_MS 30000
/* Timers run on the steady clock, so the wall clock is looked at this often, in case it jumped. */
#define WALL_CLOCK_CHECK_MS 10000
#define CLOCK_WENT_BACK_S 60
/* A change this soon after a restart for a change may be the app's own doing. */
#define ECHO_MS 1000
#define ECHOES_BY_CHANCE 4
#define WATCH_CURE "If the app writes that file, add it to ignore_watch"

struct triggers {
    struct release *armed_for;
    struct watch *watch;
    char *changed; /* the file that the next restart is for */
    struct timer *restart_timer;
    int64_t restarted_at;
    int echoes; /* in a row */
    struct timer *cron_timer;
    struct timer *limits_timer;
    time_t cron_seen;
    int memory_key; /* the instance that was last reloaded for its memory, and when */
    int64_t memory_at;
};

static struct intlist enabled_ids(const struct app *app)
{
    struct intlist ids = {0};
    FOR_EACH_INSTANCE (app, instance)
        if (instance_counts(instance) && instance->enabled)
            intlist_add(&ids, instance->id);
    intlist_sort(&ids);
    return ids;
}

static void restart_for_change(void *data)
{
    struct app *app = data;
    struct triggers *triggers = app->triggers;
    AUTO_FREE char *path = triggers->changed;
    triggers->changed = NULL;
    triggers->restarted_at = clock_steady_ms();
    AUTO_FREE char *why = xasprintf("watch: %s changed", path);
    AUTO_FREE char *cure =
        xasprintf("it was restarted before it was ready, because %s changed. " WATCH_CURE, path);
    AUTO_INTLIST struct intlist ids = enabled_ids(app);
    operations_fail_all(app, EXPECT_READY, cure);
    app_restart(&(struct order){.why = why}, app, &ids, app->release, 0);
}

/* An app that writes a watched file as it boots would restart for ever, so that backs off. */
static void on_files_changed(void *data, const char *path)
{
    struct app *app = data;
    struct triggers *triggers = app->triggers;
    if (triggers->changed)
        return;
    triggers->changed = xstrdup(path);
    int64_t now = clock_steady_ms();
    bool echo = now - triggers->restarted_at < ECHO_MS + app->release->config.watch_delay;
    triggers->echoes = echo ? triggers->echoes + 1 : 0;
    if (triggers->echoes < ECHOES_BY_CHANCE) {
        restart_for_change(app);
        return;
    }
    if (triggers->echoes == ECHOES_BY_CHANCE)
        event_emit(app, NULL, "warning", "%s changes after each restart, so they are slowed. %s",
                   path, WATCH_CURE);
    timer_set(&triggers->restart_timer, now + backoff_delay(triggers->echoes, 0, 0, 0),
              restart_for_change, app);
}

static void on_watch_trouble(void *app, const char *text)
{
    event_emit(app, NULL, "warning", "%s", text);
}

static bool is_own_file(const char *path)
{
    static char *real_home;
    if (!real_home)
        real_home = realpath(home_folder(), NULL);
    return path_below(real_home ? real_home : home_folder(), path) ||
           text_ends_with(path, ".pid") || text_ends_with(path, ".sock") || log_is_own_file(path);
}

static void run_scheduled(struct app *app)
{
    FOR_EACH_INSTANCE (app, instance) {
        if (!instance_counts(instance) || !instance->enabled)
            continue;
        if (instance->life.phase > PHASE_WAITING) {
            event_emit(app, instance, "warning", "skipped a scheduled run: the last has not ended");
            continue;
        }
        gates_demand_setup(app);
        instance->gated = true;
        instance_apply(instance, EVENT_START);
    }
}

static void on_cron_time(struct app *app)
{
    const struct order order = {.why = "cron_restart"};
    AUTO_INTLIST struct intlist ids = enabled_ids(app);
    if (app->release->config.schedule)
        run_scheduled(app);
    else if (app->reload_target)
        event_emit(app, NULL, "warning", "skipped cron_restart: a reload is under way");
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
    struct triggers *triggers = app->triggers;
    int64_t wall_ms = clock_wall_ms();
    time_t now = wall_ms / 1000;
    bool due = app->cron_due > 0 && now >= app->cron_due;
    if (due || app->cron_due == 0 || now < triggers->cron_seen - CLOCK_WENT_BACK_S) {
        app->cron_due = cron_next(cron_of(&triggers->armed_for->config), now);
        app_mark_unsaved(app);
    }
    triggers->cron_seen = now;
    if (app->cron_due > 0)
        timer_set(&triggers->cron_timer,
                  clock_steady_ms() + MIN(app->cron_due * 1000 - wall_ms, WALL_CLOCK_CHECK_MS),
                  check_cron, app);
    if (due)
        on_cron_time(app);
}

static void check_memory(struct instance *instance, int64_t limit, int64_t now)
{
    struct app *app = instance->app;
    struct triggers *triggers = app->triggers;
    int64_t used = tree_usage(&instance->process->tree).resident_bytes;
    if (used <= limit || app->reload_target ||
        (triggers->memory_key == instance->key && now < triggers->memory_at + MEMORY_RETRY_MS))
        return;
    AUTO_FREE char *why =
        xasprintf("max_memory_restart: it uses %" PRId64 " MiB, and the limit is %" PRId64 " MiB",
                  used >> 20, limit >> 20);
    if (instance->life.phase == PHASE_STARTING) {
        /* Too big from the start: a fault, so that it backs off. */
        instance_command(instance, EVENT_UNHEALTHY, why);
    } else if (reload_obstacle(app, app->release)) {
        instance_command(instance, EVENT_RESTART, why);
    } else {
        triggers->memory_key = instance->key;
        triggers->memory_at = now;
        reload_begin(app, app->release, instance, 0, 0, why);
    }
}

static void check_stall(struct instance *instance, int64_t limit)
{
    struct channel *channel = instance->process->channel;
    /* The answer may have come while the daemon itself was held up. */
    channel_catch_up(channel);
    int64_t blocked_ms = channel_unanswered_us(channel) / 1000;
    if (blocked_ms < limit) {
        channel_probe(channel);
        return;
    }
    AUTO_FREE char *why =
        xasprintf("max_loop_stall: its event loop has been blocked for %" PRId64 " ms", blocked_ms);
    instance_command(instance, EVENT_HUNG, why);
}

static void check_limits(void *data)
{
    struct app *app = data;
    const struct app_config *config = &app->triggers->armed_for->config;
    int64_t now = clock_steady_ms(), interval = LIMITS_INTERVAL_MS;
    tree_forget_orphans();
    FOR_EACH_INSTANCE (app, instance) {
        if (instance->role != ROLE_PRIMARY)
            continue;
        if (config->max_loop_stall > 0 && instance->life.phase == PHASE_ONLINE &&
            process_has_event_loop(instance->process))
            check_stall(instance, config->max_loop_stall);
        if (config->max_memory_restart > 0 && lifecycle_is_running(&instance->life))
            check_memory(instance, config->max_memory_restart, now);
    }
    if (config->max_loop_stall > 0)
        interval = MIN(interval, MAX(config->max_loop_stall / 4, 25));
    timer_set(&app->triggers->limits_timer, now + interval, check_limits, app);
}

static void disarm(struct app *app)
{
    struct triggers *triggers = app->triggers;
    if (triggers->watch)
        watch_stop(triggers->watch);
    free(triggers->changed);
    timer_cancel(&triggers->restart_timer);
    timer_cancel(&triggers->cron_timer);
    timer_cancel(&triggers->limits_timer);
    release_drop(triggers->armed_for);
    free(triggers);
    app->triggers = NULL;
    app->cron_due = 0;
    app_mark_unsaved(app);
}

void triggers_update(struct app *app)
{
    static const struct watch_hooks hooks = {on_files_changed, on_watch_trouble, is_own_file};
    const struct app_config *config = &app->release->config;
    bool watches = json_array_size(config->watch) > 0;
    bool limited = config->max_memory_restart > 0 || config->max_loop_stall > 0;
    bool wanted =
        (watches || limited || cron_of(config)) && !supervisor.shutting_down && app_is_enabled(app);
    if (app->triggers && (!wanted || app->triggers->armed_for != app->release))
        disarm(app);
    if (app->triggers || !wanted)
        return;
    struct triggers *triggers = app->triggers = xcalloc(1, sizeof *triggers);
    triggers->armed_for = release_hold(app->release);
    if (watches)
        triggers->watch = watch_start(uv_default_loop(), config, &hooks, app);
    if (limited)
        timer_set(&triggers->limits_timer, clock_steady_ms() + LIMITS_INTERVAL_MS / 4, check_limits,
                  app);
    if (cron_of(config))
        check_cron(app);
}

bool triggers_are_watching(const struct app *app)
{
    return app->triggers && app->triggers->watch;
}
