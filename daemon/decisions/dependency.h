/* What an app that others depend on has to offer them. */
#pragma once

#include "daemon/decisions/lifecycle.h"

enum availability {
    AVAILABLE,
    ON_ITS_WAY,
    STUCK, /* waiting will not help */
};

/* `is_job`: others need it to have finished, not to be online. */
enum availability dependency_availability(const struct lifecycle *life, bool is_job);
/* Whether the apps that this instance depends on must stay up for it, while they are stopped too.
 */
bool dependency_is_still_needed_by(const struct lifecycle *life);
