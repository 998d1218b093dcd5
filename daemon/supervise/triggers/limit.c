#include "daemon/supervise/triggers/limit.h"

#include "daemon/decisions/stall_limit.h"
#include "daemon/io/channel.h"
#include "daemon/supervise/process/process.h"
#include "daemon/supervise/reconcile/transition.h"
#include "daemon/supervise/triggers/memory_limit.h"
#include "src/os/clock.h"

#include <inttypes.h>
#include <sys/param.h>

#define MEMORY_INTERVAL_MS 1000
/* Early enough that an app which is too big from the start fails to start. */
#define FIRST_MEMORY_CHECK_MS 250

/* Of instance keys, since an instance may be gone by its turn. */
struct queue {
    struct intlist keys;
    size_t head;
    void (*check)(struct instance *instance);
};

static void check_stall(struct instance *instance)
{
    int64_t limit = instance->app->release->config.max_loop_stall;
    if (limit <= 0 || instance->life.phase != PHASE_ONLINE ||
        !process_has_event_loop(instance->process))
        return;
    struct channel *channel = instance->process->channel;
    /* The answer may have come while the daemon itself was held up. */
    channel_catch_up(channel);
    int64_t unanswered_us = channel_unanswered_us(channel);
    enum stall_verdict verdict = stall_limit_decide(unanswered_us, limit);
    if (verdict == STALL_PING) {
        channel_ping(channel);
    } else if (verdict == STALL_REPLACE) {
        AUTO_FREE char *why =
            xasprintf("max_loop_stall: its event loop has been blocked for %" PRId64 " ms",
                      unanswered_us / 1000);
        instance_command(instance, INPUT_HUNG, why);
    }
}

static struct limit_trigger *triggers;
static struct queue stall_checks = {.check = check_stall};
static struct queue memory_checks = {.check = memory_limit_check};
static struct timer *timer;
static int64_t timer_due;

static bool run_checks(void *data)
{
    struct queue *queue = data;
    while (queue->head < queue->keys.count) {
        struct instance *instance = instance_by_key(queue->keys.items[queue->head++]);
        if (instance && instance_is_listed(instance))
            queue->check(instance);
        if (loop_slice_is_over())
            return false;
    }
    intlist_free(&queue->keys);
    queue->head = 0;
    return true;
}

static void enqueue(struct queue *queue, const struct app *app)
{
    FOR_EACH_INSTANCE (app, instance) {
        if (queue->keys.count == 0)
            loop_run_sliced(run_checks, queue);
        intlist_add(&queue->keys, instance->key);
    }
}

static void on_timer(void *data);

static void wake_for(const struct limit_trigger *trigger)
{
    int64_t due = timer_sooner(timer_due, timer_sooner(trigger->memory_due, trigger->stall_due));
    if (due != timer_due)
        timer_set(&timer, due, on_timer, NULL);
    timer_due = due;
}

static void on_timer(UNUSED void *data)
{
    int64_t now = clock_steady_ms();
    /* While a round is under way, the next one is skipped, so that checks cannot pile up. */
    bool memory_is_free = memory_checks.keys.count == 0;
    bool stall_is_free = stall_checks.keys.count == 0;
    timer_due = 0;
    struct limit_trigger *trigger;
    DL_FOREACH (triggers, trigger) {
        const struct app *app = trigger->app;
        if (trigger->memory_due > 0 && trigger->memory_due <= now) {
            trigger->memory_due = roundup(now + 1, MEMORY_INTERVAL_MS);
            if (memory_is_free)
                enqueue(&memory_checks, app);
        }
        if (trigger->stall_due > 0 && trigger->stall_due <= now) {
            trigger->stall_due = stall_limit_next_check(now, app->release->config.max_loop_stall);
            if (stall_is_free)
                enqueue(&stall_checks, app);
        }
        wake_for(trigger);
    }
}

static void add_trigger(struct app *app)
{
    app->limit_trigger = xcalloc(1, sizeof *app->limit_trigger);
    app->limit_trigger->app = app;
    DL_APPEND(triggers, app->limit_trigger);
}

static void remove_trigger(struct app *app)
{
    memory_limit_prune(app, 0);
    DL_DELETE(triggers, app->limit_trigger);
    free(app->limit_trigger);
    app->limit_trigger = NULL;
    if (!triggers) {
        timer_cancel(&timer);
        timer_due = 0;
    }
}

void limit_trigger_update(struct app *app)
{
    const struct app_config *config = &app->release->config;
    bool wanted = (config->max_memory_restart > 0 || config->max_loop_stall > 0) &&
                  !supervisor.shutting_down && app_is_enabled(app);
    if (!wanted) {
        if (app->limit_trigger)
            remove_trigger(app);
        return;
    }
    if (!app->limit_trigger)
        add_trigger(app);
    struct limit_trigger *trigger = app->limit_trigger;
    int64_t now = clock_steady_ms();
    if (config->max_memory_restart <= 0)
        trigger->memory_due = 0;
    else if (trigger->memory_due == 0)
        trigger->memory_due = roundup(now + FIRST_MEMORY_CHECK_MS, FIRST_MEMORY_CHECK_MS);
    int64_t stall_due = stall_limit_next_check(now, config->max_loop_stall);
    trigger->stall_due =
        config->max_loop_stall > 0 ? timer_sooner(trigger->stall_due, stall_due) : 0;
    memory_limit_prune(app, config->max_memory_restart);
    wake_for(trigger);
}

json_t *limit_trigger_save(const struct app *app)
{
    return app->limit_trigger ? memory_limit_save(app) : NULL;
}

void limit_trigger_restore(struct app *app, const json_t *saved)
{
    if (!saved)
        return;
    add_trigger(app);
    memory_limit_restore(app, saved);
}
