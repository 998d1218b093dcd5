/* A call that changes apps: taken in a few at a time, awaited, stored, and then answered. */
#pragma once

#include "daemon/control/call.h"
#include "daemon/supervise/commands.h"

struct task;
typedef void task_step_fn(struct task *task, json_t *item);

struct task {
    struct call *call;
    struct order order;
    struct caller_env *caller; /* from the `env` parameter, or NULL */
    json_t *gathered;          /* an array, for one pass to leave things for the next */
    struct strlist errors;

    json_t *items;
    size_t next;
    task_step_fn *step;
    void (*then)(struct task *task);
    struct timer *progress_timer;
    uint64_t paperwork_due;
};

/* `why` is a literal for the event history; NULL for a task that starts and stops nothing. */
struct task *task_new(struct call *call, const char *why);
/* Takes over `items`. Runs `step` on each, between turns of the loop, and then `then`. */
void task_each(struct task *task, json_t *items, task_step_fn *step, void (*then)(struct task *));
/* All has been asked for. Replies with the outcome when it is known. */
void task_finish(struct task *task);
/* Fails the call with the task's `errors`. Only while nothing has changed. */
void task_reject(struct task *task);
/* The usual case: `step` on each app that the call's targets select. */
void task_for_targets(struct call *call, const char *why, task_step_fn *step);

/* The `cwd` parameter. */
const char *task_folder(const struct task *task);
