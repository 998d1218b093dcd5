/* How samples of a process tree become CPU and memory figures. */
#include "daemon/decisions/cpu_meter.h"
#include "daemon/decisions/memory_meter.h"
#include "src/base/alloc.h"
#include "tests/unit/unit.h"

#include <sys/param.h>

#define HOUR 3600000

static void cpu_covers_the_window_or_the_time_since_the_last_sample(UNUSED void **state)
{
    struct cpu_meter meter = cpu_meter_new(1000, 0);
    assert_true(cpu_meter_add(&meter, 3000, 500, false));
    assert_int_equal(meter.tenths, 250);
    assert_true(cpu_meter_add(&meter, 13000, 1500, false));
    assert_int_equal(meter.tenths, 100);
    assert_true(cpu_meter_add(&meter, 15000, 1500, false));
    assert_int_equal(meter.tenths, 0);
}

/* Busy for the first quarter of each second. */
static int64_t cpu_of_bursts(int64_t now)
{
    return now / 1000 * 250 + MIN(now % 1000, 250);
}

static void other_readers_do_not_disturb_the_cpu_figure(UNUSED void **state)
{
    static const int other_intervals[] = {1, 7, 110, 499, 900, 1000, 4900};
    for (size_t i = 0; i < COUNT_OF(other_intervals); i++) {
        struct cpu_meter meter = cpu_meter_new(0, 0);
        for (int64_t now = 1; now <= 60000; now++) {
            if (now % other_intervals[i] == 0)
                cpu_meter_add(&meter, now, cpu_of_bursts(now), true);
            assert_in_range(meter.count, 1, CPU_SAMPLES);
            if (now % 5000 != 0)
                continue;
            assert_true(cpu_meter_add(&meter, now, cpu_of_bursts(now), true));
            assert_in_range(meter.tenths, 180, 320);
        }
    }
}

static void cpu_is_not_lost_when_an_orphan_ends(UNUSED void **state)
{
    struct cpu_meter meter = cpu_meter_new(0, 0);
    cpu_meter_add(&meter, 1000, 500, true);
    cpu_meter_add(&meter, 1500, 0, true);
    cpu_meter_add(&meter, 2000, 500, true);
    assert_int_equal(meter.tenths, 500);
}

static void an_old_average_is_not_passed_off_as_now(UNUSED void **state)
{
    struct cpu_meter idle = cpu_meter_new(0, 0), just_woken = idle, once_busy = idle;
    assert_true(cpu_meter_add(&idle, HOUR, 200, false));
    assert_true(cpu_meter_add(&idle, HOUR + 100, 210, false));
    assert_int_equal(idle.tenths, 0);

    assert_false(cpu_meter_add(&just_woken, HOUR, 200, true));
    assert_false(cpu_meter_add(&just_woken, HOUR + 50, 250, true));
    assert_true(cpu_meter_add(&just_woken, HOUR + 100, 300, true));
    assert_int_equal(just_woken.tenths, 1000);

    assert_false(cpu_meter_add(&once_busy, HOUR, HOUR / 2, false));
    assert_true(cpu_meter_add(&once_busy, HOUR + 100, HOUR / 2, false));
    assert_int_equal(once_busy.tenths, 0);
}

static void cpu_from_before_a_takeover_does_not_count(UNUSED void **state)
{
    struct cpu_meter meter = cpu_meter_new(1000, 6000);
    assert_false(cpu_meter_add(&meter, 6000, 4000, false));
    assert_true(cpu_meter_add(&meter, 6100, 4000, false));
    assert_int_equal(meter.tenths, 0);
}

static const struct footprint forked = {
    .largest = 6400, .sum = 32000, .cpu_ms = 50, .pids_hash = 1};

static void a_single_process_needs_no_count(UNUSED void **state)
{
    const struct footprint single = {.largest = 700, .sum = 700};
    const struct memory_count none = {0}, earlier = {forked, .bytes = 6700, .ended_at = 1};
    assert_false(footprint_needs_count(&single, 0));
    assert_false(footprint_needs_count(&single, 1));
    assert_int_equal(memory_estimate(&none, &single), 700);
    assert_int_equal(memory_estimate(&earlier, &single), 700);
}

static void pages_are_counted_only_where_it_can_matter(UNUSED void **state)
{
    const int64_t mib = 1 << 20;
    const struct footprint behind_shell = {.largest = 50 * mib, .sum = 51 * mib, .processes = 2};
    const struct footprint two_large = {.largest = 50 * mib, .sum = 60 * mib, .processes = 2};
    const struct footprint many_small = {.largest = mib, .sum = 100 * mib, .processes = 100};
    assert_false(footprint_needs_count(&behind_shell, 0));
    assert_true(footprint_needs_count(&two_large, 0));
    assert_true(footprint_needs_count(&many_small, 0));
    assert_false(footprint_needs_count(&behind_shell, 51 * mib));
    assert_true(footprint_needs_count(&behind_shell, 50 * mib));
}

static void an_uncounted_tree_is_not_inflated(UNUSED void **state)
{
    const struct memory_count none = {0};
    assert_true(memory_count_is_due(&none, &forked, 1));
    assert_int_equal(memory_estimate(&none, &forked), forked.largest);
}

static void pages_are_counted_again_only_after_a_change(UNUSED void **state)
{
    struct memory_count last = {forked, .bytes = 6700, .ended_at = 1000, .cost_us = 2000};
    assert_int_equal(memory_estimate(&last, &forked), 6700);
    assert_false(memory_count_is_due(&last, &forked, HOUR));

    struct footprint worked = forked, grown = forked, forked_again = forked;
    worked.cpu_ms += 10;
    grown.sum += 5000;
    forked_again.pids_hash++;
    assert_false(memory_count_is_due(&last, &worked, 3999));
    assert_true(memory_count_is_due(&last, &worked, 4000));
    assert_false(memory_count_is_due(&last, &grown, 1099));
    assert_true(memory_count_is_due(&last, &grown, 1100));
    assert_true(memory_count_is_due(&last, &forked_again, 1100));

    last.cost_us = 5000000;
    assert_false(memory_count_is_due(&last, &grown, 30999));
    assert_true(memory_count_is_due(&last, &grown, 31000));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(cpu_covers_the_window_or_the_time_since_the_last_sample),
        cmocka_unit_test(other_readers_do_not_disturb_the_cpu_figure),
        cmocka_unit_test(cpu_is_not_lost_when_an_orphan_ends),
        cmocka_unit_test(an_old_average_is_not_passed_off_as_now),
        cmocka_unit_test(cpu_from_before_a_takeover_does_not_count),
        cmocka_unit_test(a_single_process_needs_no_count),
        cmocka_unit_test(pages_are_counted_only_where_it_can_matter),
        cmocka_unit_test(an_uncounted_tree_is_not_inflated),
        cmocka_unit_test(pages_are_counted_again_only_after_a_change),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
