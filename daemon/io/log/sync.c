/* The ways to wait for logs to be written. None waits for ever for a filesystem that hangs. */
#include "daemon/io/log/sync.h"

#include "daemon/io/log/daemon_log.h"
#include "daemon/io/log/log.h"
#include "daemon/io/log/stream.h"
#include "daemon/loop/loop.h"
#include "src/os/clock.h"

#include <uthash.h>
#include <utlist.h>

#define SYNC_WAIT_MS 3000
#define HANDOVER_PATIENCE_MS 3000
#define HANDOVER_WAIT_MS 10000
#define FINISH_PATIENCE_MS 5000
#define POLL_MS 1

struct waiter {
    struct log_sync_hold *hold;
    struct timer *timer;
    loop_fn *done;
    void *data;
    struct waiter *prev, *next;
};

/* It exists while the app has work under way. */
struct log_sync_hold {
    UT_hash_handle hh;
    struct waiter *waiters;
    int count;
    char app_name[];
};

static struct log_sync_hold *holds;
static struct {
    struct timer *timer;
    int64_t deadline;
    loop_fn *done;
} handover;

/* One app */

static struct log_sync_hold *find(const char *app_name)
{
    struct log_sync_hold *hold;
    HASH_FIND_STR(holds, app_name, hold);
    return hold;
}

struct log_sync_hold *log_sync_hold(const char *app_name)
{
    struct log_sync_hold *hold = find(app_name);
    if (!hold) {
        size_t size = strlen(app_name) + 1;
        hold = xcalloc(1, sizeof *hold + size);
        memcpy(hold->app_name, app_name, size);
        HASH_ADD_STR(holds, app_name, hold);
    }
    hold->count++;
    return hold;
}

static void end_wait(void *data)
{
    AUTO_FREE struct waiter *waiter = data;
    DL_DELETE(waiter->hold->waiters, waiter);
    timer_cancel(&waiter->timer);
    waiter->done(waiter->data);
}

void log_sync_release(struct log_sync_hold *hold)
{
    if (!hold || --hold->count > 0)
        return;
    HASH_DEL(holds, hold);
    struct waiter *waiter, *next;
    DL_FOREACH_SAFE (hold->waiters, waiter, next)
        end_wait(waiter);
    free(hold);
}

void log_sync(const char *app_name, void (*done)(void *data), void *data)
{
    struct log_sync_hold *hold = find(app_name);
    if (!hold) {
        done(data);
        return;
    }
    struct waiter *waiter = xmalloc(sizeof *waiter);
    *waiter = (struct waiter){.hold = hold, .done = done, .data = data};
    DL_APPEND(hold->waiters, waiter);
    timer_set(&waiter->timer, clock_steady_ms() + SYNC_WAIT_MS, end_wait, waiter);
}

/* All logs */

static bool is_writing(int64_t patience_ms)
{
    return log_sinks_are_working(patience_ms) || daemon_log_is_writing(patience_ms);
}

static void check_handover(void *data)
{
    int64_t now = clock_steady_ms();
    if (now < handover.deadline && is_writing(HANDOVER_PATIENCE_MS)) {
        timer_set(&handover.timer, now + POLL_MS, check_handover, data);
        return;
    }
    handover.done(data);
    log_streams_resume();
}

void log_prepare_handover(void (*done)(void *data), void *data)
{
    handover.deadline = clock_steady_ms() + HANDOVER_WAIT_MS;
    handover.done = done;
    log_streams_pause();
    check_handover(data);
}

static void wake_loop(UNUSED void *data)
{
}

void log_finish(void)
{
    struct timer *timer = NULL;
    log_streams_resume();
    log_streams_flush();
    log_streams_pause();
    while (is_writing(FINISH_PATIENCE_MS)) {
        timer_set(&timer, clock_steady_ms() + POLL_MS, wake_loop, NULL);
        uv_run(uv_default_loop(), UV_RUN_ONCE);
    }
    timer_cancel(&timer);
}
