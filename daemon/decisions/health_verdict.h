/* What the result of a health check means for an instance, and when to check again. */
#pragma once

#include "daemon/decisions/lifecycle.h"

enum health_verdict {
    VERDICT_NONE,
    VERDICT_HEALTHY, /* for the first time in this run */
    VERDICT_UNHEALTHY,
};

struct health_policy {
    int64_t interval;
    int64_t retries;
    int64_t min_uptime;
    bool reaches_only_the_app; /* a command, or a check through a socket that pm owns */
};

/* `failures` counts those in a row, and is brought up to date. */
enum health_verdict health_judge(int *failures, bool passed, const struct lifecycle *life,
                                 const struct health_policy *policy, int64_t now);
/* 0 for never. */
int64_t health_next_check(const struct lifecycle *life, const struct health_policy *policy,
                          int64_t now);
