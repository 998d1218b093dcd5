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

uint64_t fair_share_weight(uint64_t client_hash, int instance_index)
{
    uint64_t mixed = client_hash + 0x9e3779b97f4a7c15 * (uint64_t)(instance_index + 1);
    mixed = (mixed ^ mixed >> 30) * 0xbf58476d1ce4e5b9;
    mixed = (mixed ^ mixed >> 27) * 0x94d049bb133111eb;
    return mixed ^ mixed >> 31;
}
