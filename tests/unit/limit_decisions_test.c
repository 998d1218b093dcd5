/* What `max_memory_restart` and `max_loop_stall` decide. */
#include "daemon/decisions/backoff.h"
#include "daemon/decisions/memory_limit.h"
#include "daemon/decisions/stall_limit.h"
#include "src/base/alloc.h"
#include "tests/unit/unit.h"

#define LIMIT 100

struct app {
    struct memory_restarts restarts;
    int64_t now;
    int64_t run;
    bool starting;
};

static enum memory_verdict check(struct app *app, int64_t used)
{
    return memory_limit_decide(
        &app->restarts, &(struct memory_check){app->now, app->run, app->starting, used, LIMIT});
}

/* Starts a run that is over the limit at each check, and returns how long it is left to live. */
static int64_t run_over_limit(struct app *app)
{
    app->run = app->now;
    enum memory_verdict verdict;
    do {
        app->now += 1000;
        verdict = check(app, 5 * (int64_t)LIMIT);
    } while (verdict == MEMORY_LEAVE);
    assert_int_equal(verdict, MEMORY_REPLACE);
    return app->now - app->run;
}

static struct app app_at_the_cap(void)
{
    struct app app = {.now = 1};
    while (run_over_limit(&app) < MEMORY_BACKOFF_CAP_MS)
        continue;
    app.run = app.now;
    return app;
}

static void restarts_back_off_up_to_a_cap(UNUSED void **state)
{
    static const int seconds[] = {1, 2, 4, 8, 16, 32, 60, 60};
    struct app app = {.now = 1, .run = 1};
    assert_int_equal(check(&app, LIMIT), MEMORY_LEAVE);
    for (size_t i = 0; i < COUNT_OF(seconds); i++)
        assert_int_equal(run_over_limit(&app), seconds[i] * 1000);
    for (int i = 0; i < 100; i++)
        assert_int_equal(run_over_limit(&app), MEMORY_BACKOFF_CAP_MS);
    assert_int_equal(memory_restarts_done(&app.restarts, 0), 108);
}

static void a_long_run_ends_the_backoff(UNUSED void **state)
{
    struct app app = app_at_the_cap();
    app.now += MEMORY_BACKOFF_RESET_MS;
    assert_int_equal(check(&app, LIMIT + 1), MEMORY_REPLACE);
    assert_int_equal(run_over_limit(&app), MEMORY_BACKOFF_FIRST_MS);
}

static void one_that_shrinks_during_the_backoff_is_spared(UNUSED void **state)
{
    struct app app = app_at_the_cap();
    assert_int_equal(check(&app, LIMIT + 1), MEMORY_LEAVE);
    assert_int_equal(app.restarts.excess_run, app.run);
    app.now += MEMORY_BACKOFF_CAP_MS;
    assert_int_equal(check(&app, LIMIT), MEMORY_LEAVE);
    assert_int_equal(app.restarts.excess_run, 0);
}

static void one_that_keeps_growing_waits_out_its_backoff_stopped(UNUSED void **state)
{
    struct app app = app_at_the_cap();
    assert_int_equal(check(&app, 150), MEMORY_LEAVE);
    assert_int_equal(check(&app, 150 + LIMIT), MEMORY_LEAVE);
    assert_int_equal(check(&app, 151 + LIMIT), MEMORY_STOP);
    assert_int_equal(app.restarts.start_after, app.now + BACKOFF_CAP_MS);
}

static void one_that_is_too_big_from_the_start_fails(UNUSED void **state)
{
    struct app app = {.now = 300, .run = 1, .starting = true};
    assert_int_equal(check(&app, LIMIT + 1), MEMORY_STOP);
    assert_true(app.restarts.start_after <= app.now);
    app.run = 400;
    app.now = 1000;
    assert_int_equal(check(&app, LIMIT + 1), MEMORY_STOP);
    assert_int_equal(app.restarts.start_after, 300 + MEMORY_BACKOFF_FIRST_MS);
}

static void a_failed_reload_backs_off_but_is_no_restart(UNUSED void **state)
{
    struct app app = {.now = 5000, .run = 1};
    assert_int_equal(check(&app, LIMIT + 1), MEMORY_REPLACE);
    assert_int_equal(check(&app, LIMIT + 1), MEMORY_LEAVE);
    app.now += MEMORY_BACKOFF_FIRST_MS;
    assert_int_equal(check(&app, LIMIT + 1), MEMORY_REPLACE);
    assert_int_equal(memory_restart_allowed_at(&app.restarts), app.now + 4000);
    assert_int_equal(memory_restarts_done(&app.restarts, app.run), 0);
    assert_int_equal(memory_restarts_done(&app.restarts, app.now), 1);
}

static void a_loop_is_given_up_only_at_the_limit(UNUSED void **state)
{
    assert_int_equal(stall_limit_decide(-1, 1000), STALL_PING);
    assert_int_equal(stall_limit_decide(999999, 1000), STALL_WAIT);
    assert_int_equal(stall_limit_decide(1000000, 1000), STALL_REPLACE);
}

static void stall_checks_are_shared_and_bounded(UNUSED void **state)
{
    assert_int_equal(stall_limit_next_check(1000, 1000), 1250);
    assert_int_equal(stall_limit_next_check(1249, 1000), 1250);
    assert_int_equal(stall_limit_next_check(1000, 1), 1025);
    assert_int_equal(stall_limit_next_check(1000, INT64_MAX), 2000);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(restarts_back_off_up_to_a_cap),
        cmocka_unit_test(a_long_run_ends_the_backoff),
        cmocka_unit_test(one_that_shrinks_during_the_backoff_is_spared),
        cmocka_unit_test(one_that_keeps_growing_waits_out_its_backoff_stopped),
        cmocka_unit_test(one_that_is_too_big_from_the_start_fails),
        cmocka_unit_test(a_failed_reload_backs_off_but_is_no_restart),
        cmocka_unit_test(a_loop_is_given_up_only_at_the_limit),
        cmocka_unit_test(stall_checks_are_shared_and_bounded),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
