#include "daemon/decisions/memory_limit.h"

#include "daemon/decisions/backoff.h"

#include <sys/param.h>

int64_t memory_restart_allowed_at(const struct memory_restarts *restarts)
{
    if (restarts->in_a_row == 0)
        return 0;
    int64_t delay = MEMORY_BACKOFF_FIRST_MS;
    for (int64_t i = 1; i < restarts->in_a_row && delay < MEMORY_BACKOFF_CAP_MS; i++)
        delay *= 2;
    return restarts->last_at + MIN(delay, MEMORY_BACKOFF_CAP_MS);
}

int64_t memory_restarts_done(const struct memory_restarts *restarts, int64_t run)
{
    return restarts->total - (run != 0 && run == restarts->last_run);
}

static void record_restart(struct memory_restarts *restarts, const struct memory_check *check)
{
    bool soon = check->now - restarts->last_at < MEMORY_BACKOFF_RESET_MS;
    *restarts = (struct memory_restarts){
        .total = memory_restarts_done(restarts, check->run) + 1,
        .in_a_row = soon ? restarts->in_a_row + 1 : 1,
        .last_at = check->now,
        .last_run = check->run,
    };
}

enum memory_verdict memory_limit_decide(struct memory_restarts *restarts,
                                        const struct memory_check *check)
{
    if (check->used <= check->limit) {
        restarts->excess_run = restarts->excess_bytes = 0;
        return MEMORY_LEAVE;
    }
    int64_t allowed_at = memory_restart_allowed_at(restarts);
    /* One that is too big before it is ready has failed to start. */
    if (!check->starting) {
        if (check->now >= allowed_at) {
            record_restart(restarts, check);
            return MEMORY_REPLACE;
        }
        if (restarts->excess_run != check->run) {
            restarts->excess_run = check->run;
            restarts->excess_bytes = check->used;
        }
        /* The backoff must not let a fast leak take the machine's memory. */
        if (check->used - restarts->excess_bytes <= check->limit)
            return MEMORY_LEAVE;
    }
    record_restart(restarts, check);
    restarts->start_after = MIN(allowed_at, check->now + BACKOFF_CAP_MS);
    return MEMORY_STOP;
}
