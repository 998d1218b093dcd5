#include "src/base/line_reader.h"
#include "tests/unit/unit.h"

#include <string.h>
#include <sys/param.h>

static void lines_are_the_same_however_the_input_is_cut(UNUSED void **state)
{
    static const char input[] = "one\n\nthree and more\nunfinished";
    for (size_t step = 1; step < sizeof input; step++) {
        AUTO_LINE_READER struct line_reader reader = {0};
        AUTO_BUF struct buf seen = {0};
        struct line line = {0};
        for (size_t at = 0; at < strlen(input); at += step) {
            line_reader_add(&reader, input + at, MIN(step, strlen(input) - at));
            assert_true(line_reader_has_unscanned(&reader));
            while (line_reader_next(&reader, &line))
                buf_printf(&seen, "[%.*s]", (int)line.size, line.text);
            assert_false(line_reader_has_unscanned(&reader));
        }
        assert_string_equal(seen.data, "[one][][three and more]");
        assert_string_equal(line.text, "unfinished");
        assert_int_equal(line.size, strlen("unfinished"));
    }
}

static void trimming_keeps_only_what_is_unfinished(UNUSED void **state)
{
    AUTO_LINE_READER struct line_reader reader = {0};
    struct line line;
    line_reader_add(&reader, "a\nb", 3);
    assert_true(line_reader_next(&reader, &line));
    line_reader_trim(&reader);
    assert_string_equal(reader.input.data, "b");
    line_reader_add(&reader, "\n", 1);
    assert_true(line_reader_next(&reader, &line));
    line_reader_trim(&reader);
    assert_null(reader.input.data);
    assert_false(line_reader_next(&reader, &line));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(lines_are_the_same_however_the_input_is_cut),
        cmocka_unit_test(trimming_keeps_only_what_is_unfinished),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
