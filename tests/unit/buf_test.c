#include "src/base/buf.h"
#include "tests/unit/unit.h"

static void a_zeroed_buffer_is_the_empty_string(UNUSED void **state)
{
    struct buf buf = {0};
    assert_string_equal(buf_str(&buf), "");
    AUTO_FREE char *taken = buf_take(&buf);
    assert_string_equal(taken, "");
}

static void growing_and_consuming_keep_the_bytes(UNUSED void **state)
{
    AUTO_BUF struct buf buf = {0};
    for (int i = 0; i < 1000; i++)
        buf_printf(&buf, "%03d,", i);
    assert_int_equal(buf.length, 4000);
    buf_consume(&buf, 3992);
    assert_string_equal(buf_str(&buf), "998,999,");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_zeroed_buffer_is_the_empty_string),
        cmocka_unit_test(growing_and_consuming_keep_the_bytes),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
