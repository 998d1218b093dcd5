#include "daemon/decisions/progress.h"

enum progress progress_of_start(const struct lifecycle *life, enum prerequisites prerequisites,
                                bool wait)
{
    bool finished = life->phase == PHASE_STOPPED && life->run.finished && life->goal == GOAL_RUN;
    if (life->phase == PHASE_ONLINE || finished)
        return PROGRESS_DONE;
    if (!lifecycle_wants_to_run(life))
        return PROGRESS_STOPPED;
    bool executed = lifecycle_has_process(life) && life->goal == GOAL_RUN && life->run.executed;
    if (!wait && (executed || prerequisites != PREREQUISITES_MET))
        return PROGRESS_DONE;
    if (life->phase == PHASE_STARTING && life->run.overdue)
        return PROGRESS_OVERDUE;
    return prerequisites == PREREQUISITES_FAILED ? PROGRESS_PREREQUISITE_FAILED : PROGRESS_PENDING;
}

enum progress progress_of_stop(const struct lifecycle *life)
{
    bool done =
        lifecycle_wants_to_run(life) || (!lifecycle_has_process(life) && life->goal != GOAL_REMOVE);
    return done ? PROGRESS_DONE : PROGRESS_PENDING;
}

bool progress_is_ended_by(enum expected expected, enum role role, const struct lifecycle *life,
                          bool awaited, bool outdated)
{
    const struct role_traits *traits = &roles[role];
    switch (expected) {
    case EXPECT_READY:
        return traits->needed || (traits->listed && awaited);
    case EXPECT_DOWN:
        return traits->listed && awaited && life->phase == PHASE_KILLING;
    case EXPECT_RELOADED:
        return traits->on_trial || traits->needed || (traits->listed && !outdated);
    case EXPECT_STATUS:
        break;
    }
    return false;
}

bool progress_has_loose_end(enum expected expected, enum role role, const struct lifecycle *life,
                            bool has_failed)
{
    bool listed = roles[role].listed;
    bool leaving = life->goal == GOAL_REMOVE || role == ROLE_RETIRING_RELAY;
    bool coming = listed && lifecycle_wants_to_run(life) && life->phase != PHASE_ONLINE;
    if (lifecycle_has_process(life) &&
        (life->run.unkillable || (expected == EXPECT_RELOADED && life->run.streaming)))
        return false;
    if (expected == EXPECT_RELOADED)
        return leaving || (coming && !has_failed);
    return expected == EXPECT_DOWN && leaving && !listed;
}
