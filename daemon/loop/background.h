/*
 * Runs work that may block on threads: anything that touches a filesystem or looks up a name. A
 * thread that hangs is replaced, so a job waits only for the earlier jobs of its own queue.
 */
#pragma once

#include "daemon/loop/loop.h"

/*
 * Calls `work` on a thread, and then `done` on the loop, never before this returns. `work` may use
 * only `data` and what never changes; it has every signal blocked. Jobs with the same `queue`,
 * which may be any name, run one after another in order. NULL is no queue.
 *
 * A job cannot be cancelled and may never end, so `data` must own all that `work` uses.
 */
void background_run(const char *queue, loop_fn *work, loop_fn *done, void *data);
/*
 * The same, but if the job has not ended `limit_ms` from now, `overdue` is called, so that nobody
 * has to wait for it. `done` still comes if it ever ends.
 */
void background_run_within(const char *queue, int64_t limit_ms, loop_fn *work, loop_fn *overdue,
                           loop_fn *done, void *data);
/* As background_run(), on a thread that is free now. False, with errno, if there is none to be had.
 */
bool background_run_at_once(loop_fn *work, loop_fn *done, void *data);

/* Whether a thread is at work now. */
bool background_is_busy(void);
/* For how long the queue's current job has been under way; 0 if the queue is empty. */
int64_t background_queue_busy_ms(const char *queue);
/* Calls `changed` when some job has begun to hang, and when none does any more. */
void background_on_hang(void (*changed)(bool hangs));
/*
 * Runs the loop until no job is left, or until none has ended for `patience_ms`. For the last
 * moments of a daemon, outside of the loop's own callbacks.
 */
void background_finish(int64_t patience_ms);
