#include "daemon/supervise/triggers/watch.h"

#include "daemon/decisions/backoff.h"
#include "daemon/io/channel.h"
#include "daemon/io/log/log.h"
#include "daemon/io/watch/watch.h"
#include "daemon/supervise/commands/commands.h"
#include "daemon/supervise/dependencies/prerequisites.h"
#include "daemon/supervise/events/events.h"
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

/* A change this soon after a restart for a change may be the app's own doing. */
#define ECHO_MS 1000
#define ECHOES_BY_CHANCE 4
#define WATCH_CURE "If the app writes that file, add it to ignore_watch"

struct watch_trigger {
    struct release *armed_for;
    struct watch *watch;
    char *changed; /* the file that the next restart is for */
    struct timer *restart_timer;
    int64_t restarted_at;
    int echoes; /* in a row */
};

static void restart_for_change(void *data)
{
    struct app *app = data;
    struct watch_trigger *trigger = app->watch_trigger;
    AUTO_FREE char *path = trigger->changed;
    trigger->changed = NULL;
    trigger->restarted_at = clock_steady_ms();
    AUTO_FREE char *why = xasprintf("watch: %s changed", path);
    AUTO_FREE char *cure =
        xasprintf("it was restarted before it was ready, because %s changed. " WATCH_CURE, path);
    AUTO_INTLIST struct intlist ids = app_enabled_ids(app);
    operations_fail_all(app, EXPECT_READY, cure);
    app_restart(&(struct order){.why = why}, app, &ids, app->release, 0);
}

/* An app that writes a watched file as it boots would restart for ever, so that backs off. */
static void on_files_changed(void *data, const char *path)
{
    struct app *app = data;
    struct watch_trigger *trigger = app->watch_trigger;
    if (trigger->changed)
        return;
    trigger->changed = xstrdup(path);
    int64_t now = clock_steady_ms();
    bool echo = now - trigger->restarted_at < ECHO_MS + app->release->config.watch_delay;
    trigger->echoes = echo ? trigger->echoes + 1 : 0;
    if (trigger->echoes < ECHOES_BY_CHANCE) {
        restart_for_change(app);
        return;
    }
    if (trigger->echoes == ECHOES_BY_CHANCE)
        event_emit(app, NULL, EVENT_WARNING,
                   "%s changes after each restart, so they are slowed. %s", path, WATCH_CURE);
    timer_set(&trigger->restart_timer, now + backoff_delay(trigger->echoes, 0, 0, 0),
              restart_for_change, app);
}

static void on_watch_trouble(void *app, const char *text)
{
    event_emit(app, NULL, EVENT_WARNING, "%s", text);
}

static bool is_own_file(const char *path)
{
    static char *real_home;
    if (!real_home)
        real_home = realpath(home_folder(), NULL);
    return path_below(real_home ? real_home : home_folder(), path) ||
           text_ends_with(path, ".pid") || text_ends_with(path, ".sock") || log_is_own_file(path);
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
        (json_array_size(config->watch) > 0) && !supervisor.shutting_down && app_is_enabled(app);
    if (app->watch_trigger && (!wanted || app->watch_trigger->armed_for != app->release))
        disarm(app);
    if (app->watch_trigger || !wanted)
        return;
    struct watch_trigger *trigger = app->watch_trigger = xcalloc(1, sizeof *trigger);
    trigger->armed_for = release_hold(app->release);
    static const struct watch_hooks hooks = {on_files_changed, on_watch_trouble, is_own_file};
    trigger->watch = watch_start(uv_default_loop(), config, &hooks, app);
}

json_t *watch_trigger_save(UNUSED const struct app *app)
{
    return NULL;
}

void watch_trigger_restore(UNUSED struct app *app, UNUSED const json_t *saved)
{
}
