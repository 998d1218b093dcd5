#include "src/base/date_format.h"
#include "tests/unit/unit.h"

#include <stdlib.h>
#include <time.h>

/* Sunday 2026-03-08 04:05:06.007 UTC */
#define MOMENT 1772942706007

static void expect(const char *zone, const char *format, const char *expected)
{
    setenv("TZ", zone, 1);
    tzset();
    AUTO_BUF struct buf text = {0};
    date_format(&text, format, MOMENT);
    assert_string_equal(buf_str(&text), expected);
}

static void every_token(UNUSED void **state)
{
    expect("UTC0", "YYYY YY M MM MMM MMMM D DD", "2026 26 3 03 Mar March 8 08");
    expect("UTC0", "d dd ddd dddd", "0 Su Sun Sunday");
    expect("UTC0", "H HH h hh m mm s ss SSS A a", "4 04 4 04 5 05 6 06 007 AM am");
    expect("UTC0", DATE_FORMAT_SECONDS, "2026-03-08T04:05:06");
}

static void local_time_and_its_offset(UNUSED void **state)
{
    expect("UTC0", "Z ZZ", "+00:00 +0000");
    expect("AAA-8:45", "HH:mm h A Z ZZ", "12:50 12 PM +08:45 +0845");
    expect("AAA3:30", "HH:mm h a Z ZZ", "00:35 12 am -03:30 -0330");
}

static void the_rest_stands_for_itself(UNUSED void **state)
{
    expect("UTC0", "X x Q z S SS Do", "X x Q z S SS 8o");
    expect("UTC0", "%Y %n%", "%Y %n%");
    expect("UTC0", "[day] D [[x]]", "day 8 [x]");
    expect("UTC0", "[] [D", "[] [8");
    expect("UTC0", "", "");
}

static void iso_is_in_utc(UNUSED void **state)
{
    setenv("TZ", "AAA3", 1);
    tzset();
    AUTO_BUF struct buf text = {0};
    date_format_iso(&text, MOMENT);
    date_format_iso(&text, -1);
    assert_string_equal(text.data, "2026-03-08T04:05:06.007Z1969-12-31T23:59:59.999Z");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_token),
        cmocka_unit_test(local_time_and_its_offset),
        cmocka_unit_test(the_rest_stands_for_itself),
        cmocka_unit_test(iso_is_in_utc),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
