#include "daemon/supervise/triggers/limit.h"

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

#define LIMITS_INTERVAL_MS 1000
/* After a reload for memory, in case it failed and the old instance is still there. */
#define MEMORY_RETRY_MS 30000

struct limit_trigger {
    struct release *armed_for;
    struct timer *limits_timer;
    int memory_key; /* the instance that was last reloaded for its memory, and when */
    int64_t memory_at;
};

static void check_memory(struct instance *instance, int64_t limit, int64_t now)
{
    struct app *app = instance->app;
    struct limit_trigger *trigger = app->limit_trigger;
    int64_t used = tree_usage(&instance->process->tree).resident_bytes;
    if (used <= limit || app->reload_target ||
        (trigger->memory_key == instance->key && now < trigger->memory_at + MEMORY_RETRY_MS))
        return;
    AUTO_FREE char *why =
        xasprintf("max_memory_restart: it uses %" PRId64 " MiB, and the limit is %" PRId64 " MiB",
                  used >> 20, limit >> 20);
    if (instance->life.phase == PHASE_STARTING) {
        /* Too big from the start: a fault, so that it backs off. */
        instance_command(instance, INPUT_UNHEALTHY, why);
    } else if (reload_obstacle(app, app->release)) {
        instance_command(instance, INPUT_RESTART, why);
    } else {
        trigger->memory_key = instance->key;
        trigger->memory_at = now;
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
        channel_ping(channel);
        return;
    }
    AUTO_FREE char *why =
        xasprintf("max_loop_stall: its event loop has been blocked for %" PRId64 " ms", blocked_ms);
    instance_command(instance, INPUT_HUNG, why);
}

static void check_limits(void *data)
{
    struct app *app = data;
    const struct app_config *config = &app->limit_trigger->armed_for->config;
    int64_t now = clock_steady_ms(), interval = LIMITS_INTERVAL_MS;
    tree_forget_orphans();
    FOR_EACH_INSTANCE (app, instance) {
        if (!instance_is_listed(instance))
            continue;
        if (config->max_loop_stall > 0 && instance->life.phase == PHASE_ONLINE &&
            process_has_event_loop(instance->process))
            check_stall(instance, config->max_loop_stall);
        if (config->max_memory_restart > 0 && lifecycle_is_running(&instance->life))
            check_memory(instance, config->max_memory_restart, now);
    }
    if (config->max_loop_stall > 0)
        interval = MIN(interval, MAX(config->max_loop_stall / 4, 25));
    timer_set(&app->limit_trigger->limits_timer, now + interval, check_limits, app);
}

static void disarm(struct app *app)
{
    struct limit_trigger *trigger = app->limit_trigger;
    timer_cancel(&trigger->limits_timer);
    release_drop(trigger->armed_for);
    free(trigger);
    app->limit_trigger = NULL;
}

void limit_trigger_update(struct app *app)
{
    const struct app_config *config = &app->release->config;
    bool wanted = (config->max_memory_restart > 0 || config->max_loop_stall > 0) &&
                  !supervisor.shutting_down && app_is_enabled(app);
    if (app->limit_trigger && (!wanted || app->limit_trigger->armed_for != app->release))
        disarm(app);
    if (app->limit_trigger || !wanted)
        return;
    struct limit_trigger *trigger = app->limit_trigger = xcalloc(1, sizeof *trigger);
    trigger->armed_for = release_hold(app->release);
    timer_set(&trigger->limits_timer, clock_steady_ms() + LIMITS_INTERVAL_MS / 4, check_limits,
              app);
}

json_t *limit_trigger_save(UNUSED const struct app *app)
{
    return NULL;
}

void limit_trigger_restore(UNUSED struct app *app, UNUSED const json_t *saved)
{
}
