#include "daemon/supervise/settle.h"

#include "daemon/io/cluster/cluster.h"
#include "daemon/supervise/actions.h"
#include "daemon/supervise/events.h"
#include "daemon/supervise/gates.h"
#include "daemon/supervise/gateway.h"
#include "daemon/supervise/operation.h"
#include "daemon/supervise/paperwork.h"
#include "daemon/supervise/reload.h"
#include "daemon/supervise/routing.h"
#include "daemon/supervise/triggers.h"
#include "src/os/clock.h"

#define LONG_QUEUE 64

/* Of instance keys, since an instance may be gone by its turn. */
struct queue {
    struct intlist keys;
    size_t head;
};

/* Starts that a command asked for can come by the thousand, and must not hold up the rest. */
static struct queue urgent, starts;
static struct app *unsettled;
static bool scheduled;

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
    settle_app(app);
}

static void forget_app(struct app *app)
{
    event_emit(app, NULL, "delete", "deleted");
    events_forget(app);
    if (app->cluster)
        cluster_free(app->cluster);
    if (app->unsettled)
        DL_DELETE2(unsettled, app, unsettled_prev, unsettled_next);
    app_free(app);
}

static void review(struct app *app)
{
    int64_t wake_at = reload_advance(app);
    gates_update(app);
    wake_at = timer_sooner(wake_at, routing_update(app));
    wake_at = timer_sooner(wake_at, gateway_update(app));
    triggers_update(app);
    operations_review(app);
    if (app->instances)
        timer_set(&app->timer, wake_at, on_app_timer, app);
    else
        forget_app(app);
}

static void review_apps(void)
{
    if (!unsettled)
        return;
    gates_recheck_waiting();
    /* Those that a review unsettles anew wait for the next slice. */
    struct app *app;
    int count;
    DL_COUNT2(unsettled, app, count, unsettled_next);
    for (; count > 0 && unsettled; count--) {
        app = unsettled;
        DL_DELETE2(unsettled, app, unsettled_prev, unsettled_next);
        app->unsettled = false;
        review(app);
    }
}

static bool has_actions(void)
{
    return queue_length(&urgent) > 0 || queue_length(&starts) > 0;
}

static bool settle(UNUSED void *data)
{
    review_apps();
    tree_forget_orphans();
    while (has_actions()) {
        struct instance *instance =
            instance_by_key(queue_take(queue_length(&urgent) > 0 ? &urgent : &starts));
        if (instance) {
            instance->enqueued = false;
            actions_perform(instance);
        }
        if (chore_slice_is_over())
            break;
    }
    supervisor.hooks->commit();
    scheduled = has_actions() || !paperwork_catch_up() || unsettled;
    if (scheduled)
        return false;
    supervisor.hooks->settled();
    return true;
}

void settle_soon(void)
{
    if (!scheduled)
        chore_add(settle, NULL);
    scheduled = true;
}

void settle_instance(struct instance *instance)
{
    bool commanded_start = instance->gated && instance->life.owed == ACTION_SPAWN;
    if (!instance->enqueued)
        intlist_add(commanded_start ? &starts.keys : &urgent.keys, instance->key);
    instance->enqueued = true;
    settle_soon();
}

void settle_app(struct app *app)
{
    if (!app->unsettled)
        DL_APPEND2(unsettled, app, unsettled_prev, unsettled_next);
    app->unsettled = true;
    settle_soon();
}
