#include "daemon/supervise/triggers/watch.h"

#include "daemon/decisions/watch_backoff.h"
#include "daemon/io/log/log.h"
#include "daemon/io/watch/watch.h"
#include "daemon/supervise/events/events.h"
#include "daemon/supervise/operations/app_control.h"
#include "daemon/supervise/reconcile/reconcile.h"
#include "src/base/text.h"
#include "src/os/clock.h"

#define RELOAD_POLL_MS 100
#define WATCH_CURE "If the app writes that file, add it to ignore_watch"

struct watch_trigger {
    struct release *armed_for;
    struct watch *watch;
    struct watch_backoff backoff;
    char *changed; /* the file that the next restart is for, at `restart_at` */
    int64_t restart_at;
    struct timer *restart_timer;
};

static void restart_for_change(void *data)
{
    struct app *app = data;
    struct watch_trigger *trigger = app->watch_trigger;
    /* Copying files and then reloading is an ordinary deploy, which a restart would fail. */
    if (app->reload_target) {
        trigger->restart_at = clock_steady_ms() + RELOAD_POLL_MS;
        timer_set(&trigger->restart_timer, trigger->restart_at, restart_for_change, app);
        return;
    }
    AUTO_FREE char *path = trigger->changed;
    trigger->changed = NULL;
    trigger->backoff.restarted_at = clock_steady_ms();
    AUTO_FREE char *why = xasprintf("watch: %s changed", path);
    AUTO_FREE char *cure =
        xasprintf("it was restarted before it was ready, because %s changed. " WATCH_CURE, path);
    AUTO_INTLIST struct intlist ids = app_enabled_ids(app);
    operations_fail_all(app, EXPECT_READY, cure);
    app_restart(&(struct origin){.why = why}, app, &ids, app->release, 0);
}

static void on_files_changed(void *data, const char *path)
{
    struct app *app = data;
    struct watch_trigger *trigger = app->watch_trigger;
    reconcile_app(app);
    if (trigger->changed)
        return;
    trigger->changed = xstrdup(path);
    int64_t now = clock_steady_ms();
    int64_t wait =
        watch_backoff_note_change(&trigger->backoff, app->release->config.watch_delay, now);
    if (wait == 0) {
        restart_for_change(app);
        return;
    }
    if (watch_backoff_has_just_begun(&trigger->backoff))
        event_emit(app, NULL, EVENT_WARNING,
                   "%s changes after each restart, so they are slowed. %s", path, WATCH_CURE);
    trigger->restart_at = now + wait;
    timer_set(&trigger->restart_timer, trigger->restart_at, restart_for_change, app);
}

static void on_watch_trouble(void *app, const char *text)
{
    event_emit(app, NULL, EVENT_WARNING, "%s", text);
}

static void on_watch_progress(void *app)
{
    reconcile_app(app);
}

static bool is_own_file(const char *path)
{
    return text_ends_with(path, ".pid") || text_ends_with(path, ".sock") || log_is_own_file(path);
}

static struct watch_trigger *arm(struct app *app, const json_t *saved_watch)
{
    static const struct watch_hooks hooks = {on_files_changed, on_watch_trouble, on_watch_progress,
                                             is_own_file};
    struct watch_trigger *trigger = app->watch_trigger = xcalloc(1, sizeof *trigger);
    trigger->armed_for = release_hold(app->release);
    trigger->watch = watch_start(&app->release->config, saved_watch, &hooks, app);
    return trigger;
}

static void disarm(struct app *app)
{
    struct watch_trigger *trigger = app->watch_trigger;
    watch_stop(trigger->watch);
    free(trigger->changed);
    timer_cancel(&trigger->restart_timer);
    release_drop(trigger->armed_for);
    free(trigger);
    app->watch_trigger = NULL;
}

void watch_trigger_update(struct app *app)
{
    const struct app_config *config = &app->release->config;
    bool wanted =
        json_array_size(config->watch) > 0 && !supervisor.shutting_down && app_is_enabled(app);
    if (app->watch_trigger && (!wanted || app->watch_trigger->armed_for != app->release))
        disarm(app);
    if (wanted && !app->watch_trigger)
        arm(app, NULL);
}

bool watch_trigger_is_starting(const struct app *app)
{
    return app->watch_trigger && watch_is_starting(app->watch_trigger->watch);
}

json_t *watch_trigger_save(const struct app *app)
{
    const struct watch_trigger *trigger = app->watch_trigger;
    if (!trigger || trigger->armed_for != app->release)
        return NULL;
    json_t *saved = json_object();
    json_put(saved, "files", watch_save(trigger->watch));
    json_put_int(saved, "restarted_at", trigger->backoff.restarted_at);
    json_put_int(saved, "quick_changes", trigger->backoff.quick_changes);
    if (trigger->changed) {
        json_put_str(saved, "changed", trigger->changed);
        json_put_int(saved, "restart_at", trigger->restart_at);
    }
    return saved;
}

void watch_trigger_restore(struct app *app, const json_t *saved)
{
    if (!json_is_object(saved))
        return;
    struct watch_trigger *trigger = arm(app, json_object_get(saved, "files"));
    trigger->backoff.restarted_at = json_get_int(saved, "restarted_at", 0);
    trigger->backoff.quick_changes = (int)json_get_int(saved, "quick_changes", 0);
    if (!json_get_str(saved, "changed"))
        return;
    trigger->changed = xstrdup(json_get_str(saved, "changed"));
    trigger->restart_at = json_get_int(saved, "restart_at", 0);
    timer_set(&trigger->restart_timer, trigger->restart_at, restart_for_change, app);
}
