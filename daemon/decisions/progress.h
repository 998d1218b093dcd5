/* Whether one instance has done what a command waits for. */
#pragma once

#include "daemon/decisions/lifecycle.h"
#include "daemon/decisions/role.h"

enum expected {
    EXPECT_READY,
    EXPECT_DOWN,
    EXPECT_RELOADED,
    EXPECT_STATUS,
};

enum progress {
    PROGRESS_PENDING,
    PROGRESS_DONE,
    PROGRESS_STOPPED, /* these three are failures */
    PROGRESS_OVERDUE,
    PROGRESS_PREREQUISITE_FAILED,
};

enum prerequisites {
    PREREQUISITES_MET,
    PREREQUISITES_PENDING,
    PREREQUISITES_FAILED,
};

/* Without `wait` it need only have been executed. */
enum progress progress_of_start(const struct lifecycle *life, enum prerequisites prerequisites,
                                bool wait);
enum progress progress_of_stop(const struct lifecycle *life);

/* Whether this instance's failure fails a command. `awaited`: the command waits for its id. */
bool progress_is_ended_by(enum expected expected, enum role role, const struct lifecycle *life,
                          bool awaited, bool outdated);
/* Whether a stop or a reload must also wait for this instance, which it did not name. */
bool progress_has_loose_end(enum expected expected, enum role role, const struct lifecycle *life,
                            bool has_failed);
