/*
 * What to do about an instance that is over `max_memory_restart`. If it is over again soon after
 * each restart, restarts back off. It goes on serving meanwhile, unless it keeps growing.
 */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#define MEMORY_BACKOFF_FIRST_MS 2000
#define MEMORY_BACKOFF_CAP_MS 60000
/* This long after a restart, the backoff starts afresh. */
#define MEMORY_BACKOFF_RESET_MS 120000

/* Of one instance and those that replace it. Zeroed is none. A run is known by its start time. */
struct memory_restarts {
    int64_t total; /* with the last, which may not have happened: see memory_restarts_done() */
    int64_t in_a_row;
    int64_t last_at;
    int64_t last_run;     /* the one that was to be replaced then */
    int64_t start_after;  /* when the next run may start, after MEMORY_STOP */
    int64_t excess_run;   /* the run that is over the limit and waits for its restart, or 0 */
    int64_t excess_bytes; /* what that used when it began to wait */
};

struct memory_check {
    int64_t now;
    int64_t run;
    bool starting;
    int64_t used;
    int64_t limit;
};

enum memory_verdict {
    MEMORY_LEAVE,
    MEMORY_REPLACE,
    MEMORY_STOP, /* end it as a fault, and start the next at `start_after` */
};

/* Records in `restarts` that the verdict is carried out. */
enum memory_verdict memory_limit_decide(struct memory_restarts *restarts,
                                        const struct memory_check *check);
/* When the backoff ends. */
int64_t memory_restart_allowed_at(const struct memory_restarts *restarts);
/* `run` is the one that is running, or 0. It outlives its restart if a reload fails. */
int64_t memory_restarts_done(const struct memory_restarts *restarts, int64_t run);
