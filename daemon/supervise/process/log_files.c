#include "daemon/supervise/process/log_files.h"

#include "daemon/io/log/log.h"
#include "daemon/supervise/reconcile/reconcile.h"
#include "src/os/clock.h"

static struct intlist keys;
static struct timer *timer;
static int64_t waiting_since;

static void create(const struct instance *instance)
{
    if (instance && instance->process && instance->process->log)
        log_capture_create_files(instance->process->log);
}

static bool create_some(UNUSED void *data)
{
    while (keys.count > 0 && !loop_slice_is_over())
        create(instance_by_key(keys.items[--keys.count]));
    if (keys.count == 0)
        intlist_free(&keys);
    return keys.count == 0;
}

static void on_timer(UNUSED void *data)
{
    if (reconcile_has_priority_over(waiting_since))
        timer_set(&timer, clock_steady_ms() + RECONCILE_LULL_MS, on_timer, NULL);
    else
        loop_run_sliced(create_some, NULL);
}

void log_files_create_soon(const struct instance *instance)
{
    if (keys.count == 0) {
        waiting_since = clock_steady_ms();
        timer_set(&timer, waiting_since + RECONCILE_LULL_MS, on_timer, NULL);
    }
    intlist_add(&keys, instance->key);
}

void log_files_create_now(const struct app *app)
{
    FOR_EACH_INSTANCE (app, instance)
        create(instance);
}
