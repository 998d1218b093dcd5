#include "daemon/decisions/health_verdict.h"
#include "src/base/alloc.h"
#include "tests/unit/unit.h"

static const struct health_policy usual = {.interval = 5000, .retries = 3, .min_uptime = 1000};

static void only_failures_in_a_row_count(UNUSED void **state)
{
    const struct lifecycle life = {.phase = PHASE_ONLINE, .run.healthy = true};
    int failures = 0;
    for (const char *result = "--+--"; *result; result++)
        assert_int_equal(health_judge(&failures, *result == '+', &life, &usual, 9000),
                         VERDICT_NONE);
    assert_int_equal(health_judge(&failures, false, &life, &usual, 9000), VERDICT_UNHEALTHY);
    assert_int_equal(failures, 3);
}

static void no_retries_means_one_failure(UNUSED void **state)
{
    const struct lifecycle life = {.phase = PHASE_ONLINE, .run.healthy = true};
    const struct health_policy policy = {.retries = 0};
    int failures = 0;
    assert_int_equal(health_judge(&failures, true, &life, &policy, 9000), VERDICT_NONE);
    assert_int_equal(health_judge(&failures, false, &life, &policy, 9000), VERDICT_UNHEALTHY);
}

static void failures_while_starting_do_not_count(UNUSED void **state)
{
    const struct lifecycle life = {.phase = PHASE_STARTING};
    int failures = 0;
    for (int i = 0; i < 5; i++)
        assert_int_equal(health_judge(&failures, false, &life, &usual, 9000), VERDICT_NONE);
    assert_int_equal(failures, 0);
}

static void an_early_pass_counts_only_if_it_is_the_apps_own(UNUSED void **state)
{
    struct lifecycle life = {.phase = PHASE_STARTING, .run.started_at = 100};
    struct health_policy policy = usual;
    int failures = 0;
    assert_int_equal(health_judge(&failures, true, &life, &policy, 1099), VERDICT_NONE);
    assert_int_equal(health_judge(&failures, true, &life, &policy, 1100), VERDICT_HEALTHY);
    policy.min_uptime = 3600000;
    assert_int_equal(health_judge(&failures, true, &life, &policy, 100 + MIN_UPTIME_CAP_MS),
                     VERDICT_HEALTHY);
    policy.reaches_only_the_app = true;
    assert_int_equal(health_judge(&failures, true, &life, &policy, 101), VERDICT_HEALTHY);
    life.run.listening = true;
    assert_int_equal(health_judge(&failures, true, &life, &usual, 101), VERDICT_HEALTHY);
}

static void checks_are_quick_at_the_start_and_end_with_the_run(UNUSED void **state)
{
    assert_int_equal(health_next_check(&(struct lifecycle){.phase = PHASE_STARTING}, &usual, 7),
                     207);
    assert_int_equal(health_next_check(&(struct lifecycle){.phase = PHASE_ONLINE}, &usual, 7),
                     5007);
    assert_int_equal(health_next_check(&(struct lifecycle){.phase = PHASE_STOPPING}, &usual, 7), 0);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(only_failures_in_a_row_count),
        cmocka_unit_test(no_retries_means_one_failure),
        cmocka_unit_test(failures_while_starting_do_not_count),
        cmocka_unit_test(an_early_pass_counts_only_if_it_is_the_apps_own),
        cmocka_unit_test(checks_are_quick_at_the_start_and_end_with_the_run),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
