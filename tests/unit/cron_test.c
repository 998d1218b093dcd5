#include "src/base/buf.h"
#include "src/config/cron.h"
#include "tests/unit/unit.h"

#include <stdlib.h>

/* Rules in place of zone names, so that no time zone database is needed. */
#define BERLIN "CET-1CEST,M3.5.0,M10.5.0/3"
#define LORD_HOWE "<+1030>-10:30<+11>-11,M10.1.0,M4.1.0"

/* Each case names its own strftime() format. */
#pragma GCC diagnostic ignored "-Wformat-nonliteral"

/* `from` is in UTC. `expected` has the next runs in local time, each followed by a space. */
static void check_runs(const char *zone, const char *expression, const char *from,
                       const char *format, const char *expected)
{
    setenv("TZ", zone, true);
    struct tm start = {0};
    assert_non_null(strptime(from, "%F %T", &start));
    AUTO_BUF struct buf runs = {0};
    for (time_t moment = timegm(&start); expected[runs.length];) {
        moment = cron_next(expression, moment);
        struct tm local;
        char text[64];
        strftime(text, sizeof text, format, localtime_r(&moment, &local));
        buf_printf(&runs, "%s ", text);
        assert_memory_equal(runs.data, expected, runs.length);
    }
}

static void check_dates(const char *expression, const char *expected)
{
    check_runs("UTC0", expression, "2025-01-01 00:00:00", "%F", expected);
}

static void fields_select_times(UNUSED void **state)
{
    const char *from = "2025-01-01 00:00:00";
    check_runs("UTC0", "*/20 * * * *", from, "%T", "00:20:00 00:40:00 01:00:00 ");
    check_runs("UTC0", "5/25 * * * * ?", from, "%T", "00:00:05 00:00:30 00:00:55 00:01:05 ");
    check_runs("UTC0", "0 9-17/4,23 * * *", from, "%H", "09 13 17 23 09 ");
    check_dates("@monthly", "2025-02-01 2025-03-01 ");
    check_dates("0 0 L * *", "2025-01-31 2025-02-28 ");
    check_dates("0 0 29 feb *", "2028-02-29 2032-02-29 ");
    check_dates("0 0 * * SAT-SUN", "2025-01-04 2025-01-05 2025-01-11 ");
    check_dates("0 0 * * 7", "2025-01-05 ");
    check_dates("0 0 * * 5L", "2025-01-31 2025-02-28 ");
    check_dates("0 0 * * MON#2", "2025-01-13 2025-02-10 ");
    check_dates("0 0 8 * MON", "2025-01-06 2025-01-08 2025-01-13 ");
}

static void a_skipped_time_runs_at_the_change(UNUSED void **state)
{
    const char *format = "%d/%R";
    check_runs(BERLIN, "30 2 * * *", "2025-03-29 00:00:00", format, "29/02:30 30/03:00 31/02:30 ");
    check_runs(BERLIN, "30 2 * * *", "2025-03-30 00:59:59", format, "30/03:00 31/02:30 ");
    check_runs(BERLIN, "0 2,3 * * *", "2025-03-30 00:00:00", format, "30/03:00 31/02:00 ");
    check_runs(BERLIN, "30 * * * *", "2025-03-30 00:00:00", format, "30/01:30 30/03:30 ");
    check_runs(LORD_HOWE, "15 2 * * *", "2025-10-04 00:00:00", format, "05/02:30 06/02:15 ");
}

static void a_repeated_time_runs_once(UNUSED void **state)
{
    const char *format = "%d/%R%z";
    check_runs(BERLIN, "30 2 * * *", "2025-10-25 12:00:00", format, "26/02:30+0200 27/02:30+0100 ");
    check_runs(BERLIN, "30 2 * * *", "2025-10-26 01:10:00", format, "27/02:30+0100 ");
    check_runs(BERLIN, "30 * * * *", "2025-10-26 00:00:00", format,
               "26/02:30+0200 26/02:30+0100 26/03:30+0100 ");
    check_runs(BERLIN, "0 12 1 1,7 *", "2025-01-02 00:00:00", format,
               "01/12:00+0200 01/12:00+0100 ");
}

static void a_daily_job_runs_once_on_every_day_of_a_year(UNUSED void **state)
{
    setenv("TZ", BERLIN, true);
    for (int hour = 0; hour < 5; hour++) {
        AUTO_FREE char *expression = xasprintf("0 %d * * *", hour);
        time_t moment = 1735685999; /* the last second of 2024 there */
        for (int day = 0; day < 365; day++) {
            struct tm local;
            moment = cron_next(expression, moment);
            assert_int_equal(localtime_r(&moment, &local)->tm_yday, day);
        }
    }
}

static void wrong_expressions_are_refused(UNUSED void **state)
{
    const char *wrong[] = {"",           "* * * *",     "* * * * * * *", "60 * * * *",
                           "* * 0 * *",  "*/0 * * * *", "5-1 * * * *",   "1,,2 * * * *",
                           "0 0 30 2 *", "@reboot",     "* * * * MON#6", "* * * janx *"};
    struct error error;
    for (size_t i = 0; i < COUNT_OF(wrong); i++)
        assert_false(cron_check(wrong[i], &error));
    cron_check("0 24 * * *", &error);
    assert_string_equal(error.text, "\"24\" is not a valid hour (0 to 23) in \"0 24 * * *\"");
}

static void the_classic_form_has_five_plain_fields(UNUSED void **state)
{
    AUTO_FREE char *classic = cron_classic("0 */20 9-11 ? JAN FRI-7");
    assert_string_equal(classic, "0,20,40 9-11 * 1 0,5-6");
    assert_null(cron_classic("*/5 * * * * *"));
    assert_null(cron_classic("0 0 L * *"));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(fields_select_times),
        cmocka_unit_test(a_skipped_time_runs_at_the_change),
        cmocka_unit_test(a_repeated_time_runs_once),
        cmocka_unit_test(a_daily_job_runs_once_on_every_day_of_a_year),
        cmocka_unit_test(wrong_expressions_are_refused),
        cmocka_unit_test(the_classic_form_has_five_plain_fields),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
