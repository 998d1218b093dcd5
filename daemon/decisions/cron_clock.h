/* When a cron expression is due, by a wall clock that may jump. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

/* Timers run on the steady clock, so the wall clock is read at least this often. */
#define CRON_CHECK_MS 10000

/* Wall times in seconds. */
struct cron_clock {
    int64_t due;       /* 0 before the first step, and -1 for never */
    int64_t last_seen; /* 0 if unknown */
};

/* Whether to run now. However many times a jump has passed over, that is one run. */
bool cron_clock_step(struct cron_clock *clock, const char *expression, int64_t wall_ms);
/* How long until the next step; 0 if none is needed. */
int64_t cron_clock_wait(const struct cron_clock *clock, int64_t wall_ms);
