#include "daemon/decisions/backoff.h"
#include "daemon/decisions/cron_clock.h"
#include "daemon/decisions/watch_backoff.h"
#include "src/base/alloc.h"
#include "tests/unit/unit.h"

#include <stdlib.h>
#include <time.h>

#define HOURLY "0 * * * *"
#define HOUR_MS INT64_C(3600000)
#define NOON_MS (500004 * HOUR_MS)

/* A change `after` the last restart, and the restart for it. Returns the wait in between. */
static int64_t change(struct watch_backoff *backoff, int64_t watch_delay, int64_t after)
{
    int64_t now = backoff->restarted_at + after;
    int64_t wait = watch_backoff_note_change(backoff, watch_delay, now);
    backoff->restarted_at = now + wait;
    return wait;
}

static void quick_changes_slow_down_to_the_cap(UNUSED void **state)
{
    static const int64_t waits[] = {0, 0, 0, 0, 800, 1600, 3200, 6400, 12800, BACKOFF_CAP_MS};
    struct watch_backoff backoff = {0};
    for (size_t i = 0; i < COUNT_OF(waits); i++) {
        assert_int_equal(change(&backoff, 0, 999), waits[i]);
        assert_int_equal(watch_backoff_has_just_begun(&backoff), i == 4);
    }
    assert_int_equal(change(&backoff, 0, 1000), 0);
    assert_int_equal(change(&backoff, 0, 1), 0);
}

static void watch_delay_does_not_hide_a_loop(UNUSED void **state)
{
    struct watch_backoff backoff = {.restarted_at = 1, .quick_changes = 3};
    assert_int_equal(change(&backoff, 5000, 5999), 800);
    assert_int_equal(change(&backoff, 5000, 6000), 0);
}

static struct cron_clock armed_at(int64_t wall_ms)
{
    struct cron_clock clock = {0};
    assert_false(cron_clock_step(&clock, HOURLY, wall_ms));
    return clock;
}

static void a_time_is_due_once(UNUSED void **state)
{
    struct cron_clock clock = armed_at(NOON_MS - 60000);
    assert_int_equal(cron_clock_wait(&clock, NOON_MS - 60000), CRON_CHECK_MS);
    assert_false(cron_clock_step(&clock, HOURLY, NOON_MS - 1));
    assert_int_equal(cron_clock_wait(&clock, NOON_MS - 1), 1);
    assert_true(cron_clock_step(&clock, HOURLY, NOON_MS));
    assert_false(cron_clock_step(&clock, HOURLY, NOON_MS + 1));
    assert_int_equal(clock.due * 1000, NOON_MS + HOUR_MS);
}

static void a_jump_ahead_is_one_run(UNUSED void **state)
{
    struct cron_clock clock = armed_at(NOON_MS - 60000);
    assert_true(cron_clock_step(&clock, HOURLY, NOON_MS + 9 * HOUR_MS));
    assert_int_equal(clock.due * 1000, NOON_MS + 10 * HOUR_MS);
}

static void only_a_long_jump_back_moves_the_next_run(UNUSED void **state)
{
    struct cron_clock clock = armed_at(NOON_MS);
    assert_false(cron_clock_step(&clock, HOURLY, NOON_MS - 30000));
    assert_false(cron_clock_step(&clock, HOURLY, NOON_MS));
    assert_false(cron_clock_step(&clock, HOURLY, NOON_MS - 9 * HOUR_MS));
    assert_int_equal(clock.due * 1000, NOON_MS - 8 * HOUR_MS);
}

static void a_time_that_passed_between_two_daemons_is_due(UNUSED void **state)
{
    struct cron_clock clock = {.due = NOON_MS / 1000};
    assert_true(cron_clock_step(&clock, HOURLY, NOON_MS + 2000));
    clock = (struct cron_clock){.due = clock.due};
    assert_false(cron_clock_step(&clock, HOURLY, NOON_MS + 3000));
}

static void a_day_that_never_comes_needs_no_timer(UNUSED void **state)
{
    struct cron_clock clock = {0};
    assert_false(cron_clock_step(&clock, "0 0 30 2 *", NOON_MS));
    assert_int_equal(cron_clock_wait(&clock, NOON_MS), 0);
}

int main(void)
{
    setenv("TZ", "UTC", 1);
    tzset();
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(quick_changes_slow_down_to_the_cap),
        cmocka_unit_test(watch_delay_does_not_hide_a_loop),
        cmocka_unit_test(a_time_is_due_once),
        cmocka_unit_test(a_jump_ahead_is_one_run),
        cmocka_unit_test(only_a_long_jump_back_moves_the_next_run),
        cmocka_unit_test(a_time_that_passed_between_two_daemons_is_due),
        cmocka_unit_test(a_day_that_never_comes_needs_no_timer),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
