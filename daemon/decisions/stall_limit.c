#include "daemon/decisions/stall_limit.h"

#include <sys/param.h>

#define CHECKS_PER_LIMIT 4
#define INTERVAL_STEP_MS 25
#define LONGEST_INTERVAL_MS 1000

enum stall_verdict stall_limit_decide(int64_t unanswered_us, int64_t limit_ms)
{
    if (unanswered_us <= 0)
        return STALL_PING;
    return unanswered_us / 1000 < limit_ms ? STALL_WAIT : STALL_REPLACE;
}

int64_t stall_limit_next_check(int64_t now, int64_t limit_ms)
{
    int64_t steps = MIN(limit_ms / CHECKS_PER_LIMIT, LONGEST_INTERVAL_MS) / INTERVAL_STEP_MS;
    int64_t interval = MAX(steps, 1) * INTERVAL_STEP_MS;
    return roundup(now + 1, interval);
}
