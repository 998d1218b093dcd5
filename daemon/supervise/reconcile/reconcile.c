#include "daemon/supervise/reconcile/reconcile.h"

#include "daemon/io/cluster/cluster.h"
#include "daemon/supervise/dependencies/dependents.h"
#include "daemon/supervise/dependencies/prerequisites.h"
#include "daemon/supervise/events/events.h"
#include "daemon/supervise/model/changes.h"
#include "daemon/supervise/operations/operation.h"
#include "daemon/supervise/process/stop.h"
#include "daemon/supervise/reconcile/actions.h"
#include "daemon/supervise/reload/reload.h"
#include "daemon/supervise/traffic/app_socket.h"
#include "daemon/supervise/traffic/routing.h"
#include "daemon/supervise/triggers/cron.h"
#include "daemon/supervise/triggers/limit.h"
#include "daemon/supervise/triggers/watch.h"
#include "src/os/clock.h"

#include <sys/param.h>

#define URGENT_TURNS 8
#define LONG_QUEUE 64
#define PRIORITY_MAX_MS 1000

/* Of instance keys, since an instance may be gone by its turn. */
struct queue {
    struct intlist keys;
    size_t head;
};

/* Starts that a command asked for can come by the thousand, and must not hold up the rest. */
static struct queue urgent, starts;
static struct app *unreviewed;
static bool scheduled;
static int64_t acted_at;

static size_t queue_length(const struct queue *queue)
{
    return queue->keys.count - queue->head;
}

/* A long queue is served from both ends, so that a later command need not wait for all of it. */
static int queue_take(struct queue *queue)
{
    static bool from_tail;
    from_tail = !from_tail && queue_length(queue) > LONG_QUEUE;
    int key = queue->keys.items[from_tail ? --queue->keys.count : queue->head++];
    if (queue_length(queue) == 0) {
        intlist_free(&queue->keys);
        queue->head = 0;
    }
    return key;
}

static void on_app_timer(void *app)
{
    reconcile_app(app);
}

static void forget_app(struct app *app)
{
    event_emit(app, NULL, EVENT_DELETE, "deleted");
    dependents_forget(app);
    if (app->cluster)
        cluster_free(app->cluster);
    if (app->unreviewed)
        DL_DELETE2(unreviewed, app, unreviewed_prev, unreviewed_next);
    app_free(app);
}

static void review(struct app *app)
{
    int64_t wake_at = reload_advance(app);
    prerequisites_update(app);
    stop_end_needless_waits(app);
    wake_at = timer_sooner(wake_at, routing_update(app));
    wake_at = timer_sooner(wake_at, app_socket_update(app));
    watch_trigger_update(app);
    cron_trigger_update(app);
    limit_trigger_update(app);
    changes_note_app(app);
    operations_review(app);
    if (app->instances || routing_is_closing(app))
        timer_set(&app->timer, wake_at, on_app_timer, app);
    else
        forget_app(app);
}

static void review_apps(void)
{
    if (!unreviewed)
        return;
    /* Those that a review changes anew wait for the next slice. */
    struct app *app;
    int count = 0;
    DL_FOREACH2 (unreviewed, app, unreviewed_next) {
        dependents_index(app);
        count++;
    }
    for (; count > 0 && unreviewed; count--) {
        app = unreviewed;
        DL_DELETE2(unreviewed, app, unreviewed_prev, unreviewed_next);
        app->unreviewed = false;
        review(app);
    }
}

static bool has_actions(void)
{
    return queue_length(&urgent) > 0 || queue_length(&starts) > 0;
}

/* Apps that crash and restart without pause keep the urgent queue full, so starts get a share. */
static struct queue *next_queue(void)
{
    static unsigned turn;
    bool starts_turn = ++turn % URGENT_TURNS == 0 && queue_length(&starts) > 0;
    return starts_turn || queue_length(&urgent) == 0 ? &starts : &urgent;
}

static bool reconcile(UNUSED void *data)
{
    int64_t began = clock_steady_us();
    review_apps();
    /* The review of a large app can use up the slice. Actions then get as long again. */
    int64_t reviewed = clock_steady_us();
    int64_t act_until = reviewed + MIN(reviewed - began, LOOP_SLICE_US);
    while (has_actions()) {
        struct instance *instance = instance_by_key(queue_take(next_queue()));
        if (instance) {
            instance->enqueued = false;
            actions_perform(instance);
            acted_at = clock_steady_ms();
        }
        if (loop_slice_is_over() && clock_steady_us() >= act_until)
            break;
    }
    supervisor.hooks->commit();
    scheduled = has_actions() || unreviewed;
    if (scheduled)
        return false;
    supervisor.hooks->reconciled();
    return true;
}

bool reconcile_has_priority_over(int64_t waiting_since)
{
    int64_t now = clock_steady_ms();
    bool busy = scheduled || now - acted_at < RECONCILE_LULL_MS - 1;
    return busy && now - waiting_since < PRIORITY_MAX_MS;
}

void reconcile_soon(void)
{
    if (!scheduled)
        loop_run_sliced(reconcile, NULL);
    scheduled = true;
}

void reconcile_instance(struct instance *instance)
{
    bool commanded_start = instance->commanded && instance->life.owed == ACTION_SPAWN;
    if (!instance->enqueued)
        intlist_add(commanded_start ? &starts.keys : &urgent.keys, instance->key);
    instance->enqueued = true;
    reconcile_soon();
}

void reconcile_app(struct app *app)
{
    if (!app->unreviewed)
        DL_APPEND2(unreviewed, app, unreviewed_prev, unreviewed_next);
    app->unreviewed = true;
    changes_note_app(app);
    reconcile_soon();
}
