#include "cli/helpers/monit/graph.h"
#include "cli/helpers/monit/styled.h"
#include "tests/unit/unit.h"

#include <string.h>

static void describe_run(void *out, struct style style, const char *text)
{
    if (style.colour || style.bold)
        buf_printf(out, "<%d%s>", style.colour, style.bold ? "b" : "");
    buf_add_str(out, text);
}

static void only_colours_survive_in_log_text(UNUSED void **state)
{
    static const char *const cases[][2] = {
        {"\033[1;31merror\033[m: x", "<2b>error: x"},
        {"\033[92mok\033[39m!", "<3>ok!"},
        {"\033[38;5;1ma\033[48;2;31;1;1mb", "ab"},
        {"a\033[2J\033[1;1H\033[?1049h\033c\033(0b", "ab"},
        {"a\033]0;title\ab\033]8;;http://x\033\\c", "abc"},
        {"a\033]52;never ended", "a"},
        {"a\033[31", "a"},
        {"a\033", "a"},
        {"10%\r100%\r", "100%"},
        {"\ta\a\b\xc2\x9b\xff", "    a\\x07\\x08\\xc2\\x9b\\xff"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        AUTO_BUF struct buf runs = {0};
        styled_split(cases[i][0], strlen(cases[i][0]), describe_run, &runs);
        assert_string_equal(buf_str(&runs), cases[i][1]);
    }
}

static void a_history_keeps_the_newest_samples(UNUSED void **state)
{
    struct history history = {0};
    assert_true(history_peak(&history, 10) < 0);
    for (int sample = 1000; sample > 0; sample--)
        history_add(&history, sample);
    assert_int_equal(history_at(&history, 0), 1);
    assert_int_equal(history_peak(&history, 10), 10);
    assert_int_equal(history_peak(&history, 5000), HISTORY_LENGTH);
}

static void add_plain_run(void *out, UNUSED struct style style, const char *text)
{
    buf_add_str(out, text);
}

static void bars_scale_to_the_peak_and_end_at_the_right(UNUSED void **state)
{
    struct row row = {0};
    static const double samples[] = {0, 50, -1, 150, 200};
    for (size_t i = 0; i < COUNT_OF(samples); i++)
        history_add(&row.histories[GAUGE_CPU], samples[i]);
    AUTO_BUF struct buf styled = {0};
    graphs_render(&row, 3 * 8 + 4, 2, true, &styled);
    AUTO_BUF struct buf text = {0};
    styled_split(styled.data, styled.length, add_plain_run, &text);
    assert_string_equal(text.data, "cpu 200%  memory -  loop l..\\n"
                                   "      ▄█                    \\n"
                                   "   ▁▄ ██                    \\n");
}

static void update(struct roster *roster, const char *list)
{
    json_auto_t *instances = json_loads(list, 0, NULL);
    roster_update(roster, instances);
}

#define INSTANCE(id, name)                                                                         \
    "{\"id\": " #id ", \"name\": \"" name "\", \"namespace\": \"default\", \"pid\": 9, \"cpu\": "  \
    "1}"

static void selection_and_history_stay_with_their_instance(UNUSED void **state)
{
    struct roster roster = {0};
    update(&roster, "[" INSTANCE(0, "a") "," INSTANCE(1, "b") "," INSTANCE(2, "c") "]");
    roster_move(&roster, 1);
    update(&roster, "[" INSTANCE(1, "b") "," INSTANCE(2, "other") "]");
    assert_int_equal(roster_selected(&roster)->id, 1);
    assert_int_equal(roster_selected(&roster)->histories[GAUGE_CPU].count, 2);
    roster_move(&roster, 100);
    assert_int_equal(roster_selected(&roster)->histories[GAUGE_CPU].count, 1);
    update(&roster, "[" INSTANCE(1, "b") "]");
    assert_int_equal(roster_selected(&roster)->id, 1);
    update(&roster, "[]");
    assert_null(roster_selected(&roster));
    roster_free(&roster);
}

static void the_filter_ignores_case_and_the_default_namespace(UNUSED void **state)
{
    struct roster roster = {0};
    buf_add_str(&roster.filter, "DE");
    update(&roster, "[" INSTANCE(0, "api") "," INSTANCE(1, "render") "]");
    assert_int_equal(roster.shown_count, 1);
    assert_int_equal(roster_selected(&roster)->id, 1);
    roster_free(&roster);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(only_colours_survive_in_log_text),
        cmocka_unit_test(a_history_keeps_the_newest_samples),
        cmocka_unit_test(bars_scale_to_the_peak_and_end_at_the_right),
        cmocka_unit_test(selection_and_history_stay_with_their_instance),
        cmocka_unit_test(the_filter_ignores_case_and_the_default_namespace),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
