/* What commands and dependent apps make of an instance's state. */
#include "daemon/decisions/dependency.h"
#include "daemon/decisions/progress.h"
#include "daemon/decisions/reload.h"
#include "src/base/alloc.h"
#include "tests/unit/unit.h"

#define LIFE(in_phase, ...) (&(struct lifecycle){.phase = (in_phase), __VA_ARGS__})

static void a_start_is_done_when_online_or_finished(UNUSED void **state)
{
    assert_int_equal(progress_of_start(LIFE(PHASE_ONLINE), PREREQUISITES_MET, true), PROGRESS_DONE);
    assert_int_equal(
        progress_of_start(LIFE(PHASE_STOPPED, .run.finished = true), PREREQUISITES_MET, true),
        PROGRESS_DONE);
    assert_int_equal(
        progress_of_start(LIFE(PHASE_STARTING, .run.executed = true), PREREQUISITES_MET, true),
        PROGRESS_PENDING);
    assert_int_equal(
        progress_of_start(LIFE(PHASE_DRAINING, .goal = GOAL_STOP), PREREQUISITES_MET, true),
        PROGRESS_STOPPED);
    assert_int_equal(progress_of_start(LIFE(PHASE_QUEUED), PREREQUISITES_FAILED, true),
                     PROGRESS_PREREQUISITE_FAILED);
}

static void with_no_wait_it_takes_this_runs_exec(UNUSED void **state)
{
    assert_int_equal(progress_of_start(LIFE(PHASE_STARTING), PREREQUISITES_MET, false),
                     PROGRESS_PENDING);
    assert_int_equal(
        progress_of_start(LIFE(PHASE_STARTING, .run.executed = true), PREREQUISITES_MET, false),
        PROGRESS_DONE);
    assert_int_equal(
        progress_of_start(LIFE(PHASE_STOPPING, .goal = GOAL_RESTART, .run.executed = true),
                          PREREQUISITES_MET, false),
        PROGRESS_PENDING);
    assert_int_equal(
        progress_of_start(LIFE(PHASE_STARTING, .run.overdue = true), PREREQUISITES_MET, false),
        PROGRESS_OVERDUE);
    assert_int_equal(progress_of_start(LIFE(PHASE_QUEUED), PREREQUISITES_PENDING, false),
                     PROGRESS_DONE);
}

static void a_delete_is_not_done_until_the_instance_is_gone(UNUSED void **state)
{
    assert_int_equal(progress_of_stop(LIFE(PHASE_STOPPED, .goal = GOAL_STOP)), PROGRESS_DONE);
    assert_int_equal(progress_of_stop(LIFE(PHASE_STOPPED, .goal = GOAL_REMOVE)), PROGRESS_PENDING);
    assert_int_equal(progress_of_stop(LIFE(PHASE_KILLING, .goal = GOAL_STOP)), PROGRESS_PENDING);
    assert_int_equal(progress_of_stop(LIFE(PHASE_STOPPING, .goal = GOAL_RESTART)), PROGRESS_DONE);
}

static void only_some_failures_fail_a_command(UNUSED void **state)
{
    const struct lifecycle *crashed = LIFE(PHASE_WAITING);
    assert_true(progress_is_ended_by(EXPECT_RELOADED, ROLE_SUCCESSOR, crashed, false, false));
    assert_true(progress_is_ended_by(EXPECT_RELOADED, ROLE_PRIMARY, crashed, true, false));
    assert_false(progress_is_ended_by(EXPECT_RELOADED, ROLE_PRIMARY, crashed, true, true));
    assert_false(progress_is_ended_by(EXPECT_RELOADED, ROLE_RETIRING, crashed, true, false));
    assert_true(progress_is_ended_by(EXPECT_READY, ROLE_SETUP, crashed, false, false));
    assert_false(progress_is_ended_by(EXPECT_READY, ROLE_EARLIER_SETUP, crashed, true, false));
    assert_false(progress_is_ended_by(EXPECT_READY, ROLE_PRIMARY, crashed, false, false));
    assert_false(progress_is_ended_by(EXPECT_DOWN, ROLE_PRIMARY, crashed, true, false));
}

static void nothing_waits_for_a_process_that_cannot_be_killed(UNUSED void **state)
{
    struct lifecycle old = {PHASE_KILLING, .goal = GOAL_REMOVE};
    assert_true(progress_has_loose_end(EXPECT_RELOADED, ROLE_RETIRING, &old, false));
    assert_true(dependency_is_still_needed_by(&old));
    old.run.unkillable = true;
    assert_false(progress_has_loose_end(EXPECT_RELOADED, ROLE_RETIRING, &old, false));
    assert_false(dependency_is_still_needed_by(&old));
    assert_int_equal(dependency_availability(&old, false), STUCK);
    assert_true(progress_is_ended_by(EXPECT_READY, ROLE_PRIMARY, &old, true, false));
    assert_true(progress_is_ended_by(EXPECT_DOWN, ROLE_PRIMARY, &old, true, false));
}

static void a_server_must_be_online_and_a_job_finished(UNUSED void **state)
{
    assert_int_equal(dependency_availability(LIFE(PHASE_ONLINE), false), AVAILABLE);
    assert_int_equal(dependency_availability(LIFE(PHASE_ONLINE), true), ON_ITS_WAY);
    assert_int_equal(dependency_availability(LIFE(PHASE_STOPPED, .run.finished = true), true),
                     AVAILABLE);
    assert_int_equal(dependency_availability(LIFE(PHASE_STOPPED), true), STUCK);
    assert_int_equal(dependency_availability(LIFE(PHASE_WAITING), false), STUCK);
    assert_int_equal(dependency_availability(LIFE(PHASE_STARTING, .run.overdue = true), false),
                     STUCK);
    assert_int_equal(dependency_availability(LIFE(PHASE_QUEUED, .run.overdue = true), false),
                     ON_ITS_WAY);
}

static void a_crashed_successor_has_failed_only_once_its_tree_is_gone(UNUSED void **state)
{
    assert_int_equal(rollout_slot_for(NULL).successor, SUCCESSOR_NONE);
    assert_int_equal(rollout_slot_for(LIFE(PHASE_STOPPING)).successor, SUCCESSOR_STARTING);
    assert_int_equal(rollout_slot_for(LIFE(PHASE_STOPPED)).successor, SUCCESSOR_FAILED);
    assert_int_equal(rollout_slot_for(LIFE(PHASE_STARTING, .run.overdue = true)).successor,
                     SUCCESSOR_FAILED);
    assert_int_equal(rollout_slot_for(LIFE(PHASE_ONLINE, .run.overdue = true)).successor,
                     SUCCESSOR_READY);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_start_is_done_when_online_or_finished),
        cmocka_unit_test(with_no_wait_it_takes_this_runs_exec),
        cmocka_unit_test(a_delete_is_not_done_until_the_instance_is_gone),
        cmocka_unit_test(only_some_failures_fail_a_command),
        cmocka_unit_test(nothing_waits_for_a_process_that_cannot_be_killed),
        cmocka_unit_test(a_server_must_be_online_and_a_job_finished),
        cmocka_unit_test(a_crashed_successor_has_failed_only_once_its_tree_is_gone),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
