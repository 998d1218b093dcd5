#include "daemon/decisions/dependency.h"

enum availability dependency_availability(const struct lifecycle *life, bool is_job)
{
    bool done = life->phase == PHASE_STOPPED && life->run.finished;
    if (done || (life->phase == PHASE_ONLINE && !is_job))
        return AVAILABLE;
    bool late = lifecycle_has_process(life) && (life->run.overdue || life->run.unkillable);
    return !lifecycle_is_active(life) || (late && life->phase != PHASE_ONLINE) ? STUCK : ON_ITS_WAY;
}

bool dependency_is_still_needed_by(const struct lifecycle *life)
{
    return lifecycle_has_process(life) && lifecycle_is_to_stop(life) && !life->run.unkillable;
}
