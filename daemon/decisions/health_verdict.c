#include "daemon/decisions/health_verdict.h"

#include <sys/param.h>

/* While it starts, somebody is waiting. */
#define STARTING_INTERVAL_MS 200

/* While it boots, an answer may come from another program, on the port that it will fail to get. */
static bool may_be_another_program(const struct lifecycle *life, const struct health_policy *policy,
                                   int64_t now)
{
    return !policy->reaches_only_the_app && !life->run.listening &&
           now - life->run.started_at < MIN(policy->min_uptime, MIN_UPTIME_CAP_MS);
}

enum health_verdict health_judge(int *failures, bool passed, const struct lifecycle *life,
                                 const struct health_policy *policy, int64_t now)
{
    *failures = !passed && life->phase == PHASE_ONLINE ? *failures + 1 : 0;
    if (passed && !life->run.healthy && !may_be_another_program(life, policy, now))
        return VERDICT_HEALTHY;
    return *failures >= MAX(policy->retries, 1) ? VERDICT_UNHEALTHY : VERDICT_NONE;
}

int64_t health_next_check(const struct lifecycle *life, const struct health_policy *policy,
                          int64_t now)
{
    if (lifecycle_is_ending(life))
        return 0;
    return now + (life->phase == PHASE_STARTING ? MIN(policy->interval, STARTING_INTERVAL_MS)
                                                : policy->interval);
}
