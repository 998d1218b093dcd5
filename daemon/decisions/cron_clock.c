#include "daemon/decisions/cron_clock.h"

#include "src/config/cron.h"

#include <sys/param.h>

/* A smaller step back is a correction, and must not repeat the run that has just been made. */
#define CLOCK_WENT_BACK_S 60

bool cron_clock_step(struct cron_clock *clock, const char *expression, int64_t wall_ms)
{
    int64_t now = wall_ms / 1000;
    bool is_due = clock->due > 0 && now >= clock->due;
    if (is_due || clock->due == 0 || now < clock->last_seen - CLOCK_WENT_BACK_S)
        clock->due = cron_next(expression, now);
    clock->last_seen = now;
    return is_due;
}

int64_t cron_clock_wait(const struct cron_clock *clock, int64_t wall_ms)
{
    return clock->due > 0 ? MIN(clock->due * 1000 - wall_ms, CRON_CHECK_MS) : 0;
}
