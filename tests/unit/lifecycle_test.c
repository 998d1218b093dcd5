#include "daemon/decisions/backoff.h"
#include "daemon/decisions/lifecycle.h"
#include "src/base/alloc.h"
#include "tests/unit/unit.h"

#include <signal.h>
#include <stdlib.h>
#include <sys/wait.h>

static struct lifecycle life;
static struct policy policy;
static int64_t now;

static int reset(UNUSED void **state)
{
    life = LIFECYCLE_NEW;
    policy = (struct policy){
        .autorestart = true,
        .min_uptime = 1000,
        .max_restarts = -1,
        .listen_timeout = 30000,
        .kill_timeout = 10000,
    };
    now = 1000000;
    return 0;
}

static unsigned feed(enum input_kind kind)
{
    return lifecycle_step(&life, &policy, &(struct input){.kind = kind, .now = now});
}

static unsigned reach_deadline(void)
{
    assert_true(life.deadline > 0);
    now = life.deadline;
    return feed(INPUT_DEADLINE);
}

static void spawn(void)
{
    assert_int_equal(life.owed, ACTION_SPAWN);
    feed(INPUT_SPAWNED);
    feed(INPUT_EXECUTED);
}

static void bring_online(void)
{
    feed(INPUT_START);
    spawn();
    assert_int_equal(feed(INPUT_LISTENING), REPORT_ONLINE);
}

static unsigned end_after(int64_t ms, int status, bool final_status)
{
    now += ms;
    lifecycle_step(&life, &policy, &(struct input){INPUT_EXITED, now, 0, status, final_status});
    return feed(INPUT_TREE_GONE);
}

static unsigned crash_after(int64_t ms)
{
    return end_after(ms, W_EXITCODE(1, 0), false);
}

static void living_for_min_uptime_is_ready_and_that_wait_is_capped(UNUSED void **state)
{
    policy.min_uptime = 60000;
    feed(INPUT_START);
    spawn();
    assert_int_equal(life.deadline - now, 5000);
    now += 4999;
    assert_int_equal(feed(INPUT_DEADLINE), 0);
    assert_string_equal(lifecycle_status(&life), "launching");
    assert_int_equal(reach_deadline(), REPORT_ONLINE);
    assert_int_equal(life.deadline, 0);
}

static void a_process_that_is_not_executed_never_becomes_ready(UNUSED void **state)
{
    feed(INPUT_START);
    feed(INPUT_SPAWNED);
    assert_int_equal(life.deadline, now + policy.listen_timeout);
    assert_int_equal(reach_deadline(), REPORT_OVERDUE);
    assert_int_equal(life.phase, PHASE_STARTING);
    assert_int_equal(feed(INPUT_EXECUTED), REPORT_ONLINE);
}

static void wait_ready_takes_listening_only_after_the_timeout(UNUSED void **state)
{
    policy.wait_ready = true;
    feed(INPUT_START);
    spawn();
    assert_int_equal(feed(INPUT_LISTENING), 0);
    assert_int_equal(life.deadline - now, 30000);
    assert_int_equal(reach_deadline(), REPORT_ONLINE | REPORT_READY_ASSUMED);
}

static void a_late_ready_is_reported_and_still_counts(UNUSED void **state)
{
    policy.wait_ready = true;
    feed(INPUT_START);
    spawn();
    assert_int_equal(reach_deadline(), REPORT_OVERDUE);
    assert_int_equal(life.phase, PHASE_STARTING);
    assert_int_equal(feed(INPUT_SAID_READY), REPORT_ONLINE);
}

static void a_successor_must_listen_whatever_else_it_does(UNUSED void **state)
{
    policy.must_listen = policy.wait_ready = true;
    feed(INPUT_START);
    spawn();
    assert_int_equal(feed(INPUT_SAID_READY), 0);
    assert_int_equal(feed(INPUT_LISTENING), REPORT_ONLINE);
}

static void one_that_never_gets_healthy_is_replaced_with_backoff(UNUSED void **state)
{
    policy.health_checked = true;
    feed(INPUT_START);
    spawn();
    assert_int_equal(feed(INPUT_LISTENING), 0);
    assert_int_equal(reach_deadline(), REPORT_OVERDUE);
    assert_int_equal(life.owed, ACTION_SIGNAL);
    end_after(1, 0, true);
    assert_int_equal(life.phase, PHASE_WAITING);
}

static void a_stable_run_restarts_at_once(UNUSED void **state)
{
    bring_online();
    assert_int_equal(crash_after(1000), REPORT_FAILED);
    assert_int_equal(life.owed, ACTION_SPAWN);
    assert_int_equal(life.restarts, 1);
}

static void short_runs_back_off_to_the_cap_and_never_give_up(UNUSED void **state)
{
    static const int64_t waits[] = {100, 200, 400, 800, 1600, 3200, 6400, 12800, 15000, 15000};
    feed(INPUT_START);
    for (size_t i = 0; i < 1000; i++) {
        spawn();
        crash_after(999);
        assert_string_equal(lifecycle_status(&life), "waiting restart");
        assert_int_equal(life.deadline - now, i < COUNT_OF(waits) ? waits[i] : 15000);
        reach_deadline();
    }
    spawn();
    crash_after(1000);
    assert_int_equal(life.short_runs, 0);
    assert_int_equal(life.restarts, 1001);
}

static void backoff_has_jitter_and_honours_the_settings(UNUSED void **state)
{
    assert_int_equal(backoff_delay(20, 0, 0, 1500), 13500);
    assert_int_equal(backoff_delay(0, 3000, 0, 7), 3000);
    assert_int_equal(backoff_delay(20, 60000, 0, 7), 60000);
    assert_int_equal(backoff_delay(3, 0, 200, 0), 450);
    assert_int_equal(backoff_delay(INT32_MAX, 0, 1, 0), BACKOFF_CAP_MS);
}

static void max_restarts_counts_short_runs_in_a_row(UNUSED void **state)
{
    policy.max_restarts = 2;
    feed(INPUT_START);
    static const int64_t runs[] = {10, 5000, 10, 10};
    for (size_t i = 0; i < COUNT_OF(runs); i++) {
        assert_int_not_equal(life.phase, PHASE_ERRORED);
        if (life.phase == PHASE_WAITING)
            reach_deadline();
        spawn();
        crash_after(runs[i]);
    }
    assert_string_equal(lifecycle_status(&life), "errored");
    feed(INPUT_START);
    assert_int_equal(life.short_runs, 0);
    assert_int_equal(life.owed, ACTION_SPAWN);
}

static void a_job_succeeds_only_with_code_0(UNUSED void **state)
{
    policy.autorestart = false;
    bring_online();
    assert_int_equal(end_after(5, 0, false), 0);
    assert_true(life.run.finished);
    bring_online();
    assert_int_equal(end_after(5, SIGKILL, false), REPORT_FAILED);
    assert_string_equal(lifecycle_status(&life), "stopped");
}

static void stop_drains_then_signals_then_kills(UNUSED void **state)
{
    policy.drain_timeout = 15000;
    bring_online();
    int64_t asked = now;
    feed(INPUT_STOP);
    assert_int_equal(life.owed, ACTION_DRAIN);
    assert_int_equal(reach_deadline(), 0);
    assert_int_equal(life.owed, ACTION_SIGNAL);
    assert_int_equal(reach_deadline(), REPORT_FORCED);
    assert_int_equal(life.owed, ACTION_KILL);
    assert_int_equal(now - asked, 25000);
    assert_int_equal(end_after(1, SIGKILL, false), 0);
    assert_int_equal(life.phase, PHASE_STOPPED);
}

static void the_time_to_exit_runs_from_the_signal(UNUSED void **state)
{
    bring_online();
    feed(INPUT_STOP);
    now += 60000;
    feed(INPUT_PERFORMED);
    assert_int_equal(life.deadline, now + policy.kill_timeout);
    assert_int_equal(reach_deadline(), REPORT_FORCED);
    now += 60000;
    feed(INPUT_PERFORMED);
    assert_int_equal(feed(INPUT_DEADLINE), 0);
}

static void the_restart_waits_for_the_whole_tree(UNUSED void **state)
{
    bring_online();
    now += 2000;
    feed(INPUT_EXITED);
    assert_int_equal(life.owed, ACTION_SIGNAL);
    assert_int_equal(reach_deadline(), REPORT_FORCED);
    assert_true(reach_deadline() & REPORT_UNKILLABLE);
    assert_int_equal(life.owed, ACTION_SPAWN);
}

static void delete_cancels_a_pending_restart_for_good(UNUSED void **state)
{
    bring_online();
    crash_after(1);
    feed(INPUT_REMOVE);
    feed(INPUT_START);
    assert_int_equal(life.owed, ACTION_FORGET);
    assert_int_equal(life.deadline, 0);
}

static void it_serves_until_its_dependents_have_stopped(UNUSED void **state)
{
    policy.has_dependents = true;
    bring_online();
    feed(INPUT_STOP);
    assert_int_equal(life.owed, ACTION_NONE);
    feed(INPUT_UNNEEDED);
    assert_int_equal(life.owed, ACTION_SIGNAL);
}

static unsigned seed = 1;

static int pick(int count)
{
    return rand_r(&seed) % count;
}

static void check_invariants(const struct lifecycle *before, enum input_kind kind)
{
    bool timed = life.phase == PHASE_WAITING || life.phase >= PHASE_DRAINING ||
                 (life.phase == PHASE_STARTING && !life.run.overdue);
    assert_int_equal(life.deadline > 0, timed);
    assert_int_equal(life.owed == ACTION_SPAWN, life.phase == PHASE_QUEUED);
    assert_int_equal(life.owed == ACTION_FORGET,
                     life.goal == GOAL_REMOVE && !lifecycle_has_process(&life));
    assert_true(before->goal != GOAL_REMOVE || life.goal == GOAL_REMOVE);
    assert_true(life.restarts >= before->restarts || kind == INPUT_RESET);
    /* A live process is never forgotten, and so never started twice. */
    assert_true(!life.run.main_alive || lifecycle_has_process(&life));
    if (before->run.main_alive && !life.run.main_alive)
        assert_true(kind == INPUT_EXITED || kind == INPUT_SPAWN_FAILED || kind == INPUT_SPAWN_LOST);
    /* What was stopped stays stopped. */
    if (!lifecycle_wants_to_run(before) && kind != INPUT_START && kind != INPUT_RESTART)
        assert_false(lifecycle_wants_to_run(&life));
    if (life.phase == PHASE_ONLINE)
        assert_true(life.goal == GOAL_RUN && (!policy.must_listen || life.run.listening) &&
                    (!policy.health_checked || life.run.healthy));
}

static void random_events_keep_the_invariants_and_a_stop_always_ends(UNUSED void **state)
{
    for (int round = 0; round < 5000; round++) {
        reset(NULL);
        policy = (struct policy){
            pick(4) > 0, pick(2000), pick(4) - 1, pick(2) * 500L, pick(2) * 50L,  !pick(3),
            !pick(3),    !pick(3),   pick(3000),  !pick(3),       pick(2) * 900L, pick(2000),
        };
        for (int i = 0; i < 80; i++) {
            struct lifecycle before = life;
            now += pick(600);
            struct input input = {pick(INPUT_COUNT), now, pick(9999), pick(2) << 8, !pick(5)};
            if (input.kind == INPUT_REMOVE && pick(8))
                continue;
            lifecycle_step(&life, &policy, &input);
            check_invariants(&before, input.kind);
        }
        feed(INPUT_STOP);
        feed(INPUT_UNNEEDED);
        for (int steps = 0; lifecycle_has_process(&life); steps++) {
            assert_true(steps < 4);
            if (life.phase == PHASE_KILLING)
                feed(INPUT_EXITED);
            reach_deadline();
        }
        assert_int_equal(life.phase, PHASE_STOPPED);
    }
}

#define TEST(name) cmocka_unit_test_setup(name, reset)

int main(void)
{
    const struct CMUnitTest tests[] = {
        TEST(living_for_min_uptime_is_ready_and_that_wait_is_capped),
        TEST(a_process_that_is_not_executed_never_becomes_ready),
        TEST(wait_ready_takes_listening_only_after_the_timeout),
        TEST(a_late_ready_is_reported_and_still_counts),
        TEST(a_successor_must_listen_whatever_else_it_does),
        TEST(one_that_never_gets_healthy_is_replaced_with_backoff),
        TEST(a_stable_run_restarts_at_once),
        TEST(short_runs_back_off_to_the_cap_and_never_give_up),
        TEST(backoff_has_jitter_and_honours_the_settings),
        TEST(max_restarts_counts_short_runs_in_a_row),
        TEST(a_job_succeeds_only_with_code_0),
        TEST(stop_drains_then_signals_then_kills),
        TEST(the_time_to_exit_runs_from_the_signal),
        TEST(the_restart_waits_for_the_whole_tree),
        TEST(delete_cancels_a_pending_restart_for_good),
        TEST(it_serves_until_its_dependents_have_stopped),
        TEST(random_events_keep_the_invariants_and_a_stop_always_ends),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
