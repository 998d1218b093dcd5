#include "daemon/loop/loop.h"

#include "src/base/alloc.h"
#include "src/os/clock.h"

#include <stdlib.h>
#include <sys/param.h>
#include <utlist.h>

struct timer {
    uv_timer_t handle;
    struct timer **owner;
    int64_t at;
    loop_fn *expired;
};

struct poller {
    uv_poll_t handle;
    int events;
    poller_fn *ready;
};

struct signal_watch {
    uv_signal_t handle;
    void (*received)(void);
};

struct sliced_work {
    slice_fn *step;
    void *data;
    struct sliced_work *prev, *next;
};

static struct sliced_work *works;
static uv_idle_t slice_runner;
static int64_t slice_ends;

static void free_handle(uv_handle_t *handle)
{
    free(handle);
}

static void on_timer(uv_timer_t *handle)
{
    struct timer *timer = (struct timer *)handle;
    /* libuv rounds its clock down, so it can be a millisecond early. */
    if (clock_steady_ms() < timer->at) {
        uv_timer_start(handle, on_timer, 1, 0);
        return;
    }
    timer_cancel(timer->owner);
    timer->expired(handle->data);
}

void timer_set(struct timer **timer, int64_t at, loop_fn *expired, void *data)
{
    if (at == 0) {
        timer_cancel(timer);
        return;
    }
    if (!*timer) {
        *timer = xcalloc(1, sizeof **timer);
        uv_timer_init(uv_default_loop(), &(*timer)->handle);
    }
    (*timer)->owner = timer;
    (*timer)->at = at;
    (*timer)->expired = expired;
    (*timer)->handle.data = data;
    uv_update_time(uv_default_loop());
    /* At least 1: libuv runs a timer that is due at once without polling in between. */
    uv_timer_start(&(*timer)->handle, on_timer, MAX(at - clock_steady_ms(), 1), 0);
}

void timer_cancel(struct timer **timer)
{
    if (*timer)
        uv_close((uv_handle_t *)*timer, free_handle);
    *timer = NULL;
}

int64_t timer_sooner(int64_t a, int64_t b)
{
    return a == 0 || (b != 0 && b < a) ? b : a;
}

static void on_poll(uv_poll_t *handle, int status, int events)
{
    struct poller *poller = (struct poller *)handle;
    if (status < 0) {
        /* libuv has stopped the handle. What is left to read must still be read. */
        events = poller->events | UV_DISCONNECT;
        uv_poll_start(handle, poller->events, on_poll);
    }
    poller->ready(handle->data, events);
}

void poller_set(struct poller **poller, int fd, int events, poller_fn *ready, void *data)
{
    if (!*poller) {
        *poller = xcalloc(1, sizeof **poller);
        if (uv_poll_init(uv_default_loop(), &(*poller)->handle, fd) < 0) {
            free(*poller);
            *poller = NULL;
            return;
        }
    }
    (*poller)->ready = ready;
    (*poller)->handle.data = data;
    if ((*poller)->events != events)
        uv_poll_start(&(*poller)->handle, events, on_poll);
    (*poller)->events = events;
}

void poller_cancel(struct poller **poller)
{
    if (*poller)
        uv_close((uv_handle_t *)*poller, free_handle);
    *poller = NULL;
}

static void on_signal(uv_signal_t *handle, UNUSED int signal)
{
    ((struct signal_watch *)handle)->received();
}

void loop_on_signal(int signal, void (*received)(void))
{
    struct signal_watch *watch = xcalloc(1, sizeof *watch);
    watch->received = received;
    uv_signal_init(uv_default_loop(), &watch->handle);
    uv_signal_start(&watch->handle, on_signal, signal);

    sigset_t set;
    sigemptyset(&set);
    sigaddset(&set, signal);
    sigprocmask(SIG_UNBLOCK, &set, NULL);
}

/* Each gets a step in every turn, if only a short one, and they take turns at being first. */
static void run_slice(UNUSED uv_idle_t *handle)
{
    slice_ends = clock_steady_us() + LOOP_SLICE_US;
    struct sliced_work *work;
    int owed;
    DL_COUNT(works, work, owed);
    for (; works && (owed > 0 || !loop_slice_is_over()); owed--) {
        work = works;
        DL_DELETE(works, work);
        if (work->step(work->data)) {
            free(work);
            continue;
        }
        DL_APPEND(works, work);
    }
    if (!works) {
        uv_idle_stop(&slice_runner);
        return;
    }
    work = works;
    DL_DELETE(works, work);
    DL_APPEND(works, work);
}

void loop_run_sliced(slice_fn *step, void *data)
{
    struct sliced_work *work = xcalloc(1, sizeof *work);
    work->step = step;
    work->data = data;
    DL_APPEND(works, work);
    if (!slice_runner.loop)
        uv_idle_init(uv_default_loop(), &slice_runner);
    uv_idle_start(&slice_runner, run_slice);
}

bool loop_slice_is_over(void)
{
    return clock_steady_us() >= slice_ends;
}
