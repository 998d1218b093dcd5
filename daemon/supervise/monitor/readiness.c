#include "daemon/supervise/monitor/readiness.h"

#include "daemon/supervise/reconcile/transition.h"
#include "daemon/supervise/traffic/held_ports.h"
#include "src/os/clock.h"

#include <sys/param.h>

/* The kernel has no event for this, so poll: often at first, and less for long waits or many. */
#define POLL_MIN_MS 10
#define POLL_MAX_MS 500

static struct {
    struct intlist keys;
    size_t next; /* in this round */
    size_t kept;
    int64_t youngest;
    bool in_round;
    struct timer *timer;
} watched;

static bool needs_watching(const struct instance *instance)
{
    if (!instance || instance->life.phase != PHASE_STARTING || instance->life.run.listening ||
        !instance_runs_app(instance))
        return false;
    /* An inherited socket listens before the app does. The agent says when the app has taken it. */
    return !held_ports_are_waiting(instance) && !instance->process->worker &&
           !instance->process->release->config.socket_activation;
}

static void begin_round(void *data);

static bool poll_some(UNUSED void *data)
{
    while (watched.next < watched.keys.count) {
        int key = watched.keys.items[watched.next++];
        struct instance *instance = instance_by_key(key);
        if (!needs_watching(instance))
            continue;
        struct process *process = instance->process;
        watched.keys.items[watched.kept++] = key;
        watched.youngest = MAX(watched.youngest, instance->life.run.started_at);
        ports_scan(&process->ports, &process->tree);
        if (ports_include(&process->ports, process->private_port) ||
            (process->private_port > 0 && ports_may_hide(&process->tree, process->private_port)))
            instance_apply(instance, INPUT_LISTENING);
        if (loop_slice_is_over())
            return false;
    }
    watched.in_round = false;
    watched.keys.count = watched.kept;
    int64_t now = clock_steady_ms();
    int64_t delay =
        MIN(POLL_MIN_MS + (now - watched.youngest) / 20 + (int64_t)watched.kept / 5, POLL_MAX_MS);
    if (watched.kept > 0)
        timer_set(&watched.timer, now + delay, begin_round, NULL);
    else
        intlist_free(&watched.keys);
    return true;
}

static void begin_round(UNUSED void *data)
{
    ports_refresh();
    intlist_sort(&watched.keys);
    watched.next = watched.kept = 0;
    watched.in_round = true;
    loop_run_sliced(poll_some, NULL);
}

void readiness_watch(const struct instance *instance)
{
    if (!needs_watching(instance))
        return;
    int64_t now = clock_steady_ms();
    bool due_soon = watched.timer && now - watched.youngest < POLL_MAX_MS;
    intlist_add(&watched.keys, instance->key);
    watched.youngest = now;
    if (!watched.in_round && !due_soon)
        timer_set(&watched.timer, now + POLL_MIN_MS, begin_round, NULL);
}
