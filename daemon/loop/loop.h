/* The daemon's one libuv loop, with handles that exist only while they are in use. */
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <uv.h>

/* The longest that one piece of work should keep the loop. */
#define LOOP_SLICE_US 2000

typedef void loop_fn(void *data);

/* Calls `expired` at the steady time `at`; 0 cancels. `*timer` starts out as NULL. */
struct timer;
void timer_set(struct timer **timer, int64_t at, loop_fn *expired, void *data);
void timer_cancel(struct timer **timer);
/* The earlier of two times, where 0 is never. */
int64_t timer_sooner(int64_t a, int64_t b);

/* Calls `ready` while `fd` has any of libuv's `events`. An error counts as UV_DISCONNECT. */
struct poller;
typedef void poller_fn(void *data, int events);
void poller_set(struct poller **poller, int fd, int events, poller_fn *ready, void *data);
/* Call it before closing the descriptor. */
void poller_cancel(struct poller **poller);

void loop_on_signal(int signal, void (*received)(void));

/*
 * Long work is cut into slices, so that nothing else waits for more than a few milliseconds.
 * `step` is called in each turn of the loop until it returns true.
 */
typedef bool slice_fn(void *data);
void loop_run_sliced(slice_fn *step, void *data);
/* Whether the running step should return now. */
bool loop_slice_is_over(void);
