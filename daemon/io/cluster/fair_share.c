#include "daemon/io/cluster/fair_share.h"

/* Slow, as on its first requests or on a busy machine, but probably not blocked. */
#define SLOW_US 10000

int64_t fair_share_lead(int64_t unanswered_us, int queued)
{
    if (unanswered_us >= FAIR_SHARE_BLOCKED_US)
        return FAIR_SHARE_UNLIMITED;
    if (unanswered_us >= SLOW_US)
        return 4;
    return queued > 1 ? 2 : 0;
}

int64_t fair_share_changes_in(int64_t unanswered_us)
{
    if (unanswered_us < 0 || unanswered_us >= FAIR_SHARE_BLOCKED_US)
        return 0;
    return (unanswered_us < SLOW_US ? SLOW_US : FAIR_SHARE_BLOCKED_US) - unanswered_us;
}

int64_t fair_share_of_open(int64_t total, int64_t most, int64_t workers)
{
    int64_t share = workers > 0 ? (total + workers - 1) / workers : 0;
    return most > share + share / 8 ? share : 0;
}
