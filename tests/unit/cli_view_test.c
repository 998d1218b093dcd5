#include "cli/output/format.h"
#include "cli/output/terminal.h"
#include "cli/view/description.h"
#include "cli/view/instance_table.h"
#include "cli/view/pm2_shape.h"

#include "tests/unit/unit.h"

#include <string.h>

/* JSON written with single quotes. */
static json_t *parse(const char *text)
{
    AUTO_FREE char *json = xstrdup(text);
    for (char *quote = json; (quote = strchr(quote, '\''));)
        *quote = '"';
    json_t *value = json_loads(json, 0, NULL);
    assert_non_null(value);
    return value;
}

static json_t *sample(void)
{
    return parse("[{'id':0, 'name':'web10', 'namespace':'default', 'mode':'cluster', 'pid':4321,"
                 "  'status':'online', 'restarts':0, 'uptime':185000, 'cpu':2.54,"
                 "  'memory':50541363, 'ports':['3000','53/udp'], 'lag':1.2},"
                 " {'id':1, 'name':'web9', 'namespace':'default', 'mode':'cluster', 'pid':4322,"
                 "  'status':'online', 'restarts':12, 'uptime':900, 'cpu':100,"
                 "  'memory':209715200, 'ports':['3000'], 'blocked':true},"
                 " {'id':12, 'name':'mail', 'namespace':'default', 'mode':'fork', 'restarts':3,"
                 "  'status':'waiting restart', 'reason':'exited with code 1', 'next_try':4200}]");
}

static void figures_read_well(UNUSED void **state)
{
    assert_string_equal(format_int(INT64_MIN).text, "-9223372036854775808");
    assert_string_equal(format_size(0).text, "0B");
    assert_string_equal(format_size(1536).text, "1.5K");
    assert_string_equal(format_size(1024 * 1024 - 1).text, "1.0M");
    assert_string_equal(format_size(104857599).text, "100M");
    assert_string_equal(format_duration(999).text, "999ms");
    assert_string_equal(format_duration(119999).text, "119s");
    assert_string_equal(format_duration(7200000).text, "2h");
    assert_string_equal(format_duration(864000000).text, "10d");
    assert_string_equal(format_percent(0.04).text, "0%");
    assert_string_equal(format_percent(99.96).text, "100%");
}

static void assert_shown(const char *text, size_t room, const char *expected, size_t width)
{
    AUTO_BUF struct buf out = {0};
    assert_int_equal(terminal_add_cut(&out, text, room), width);
    assert_string_equal(buf_str(&out), expected);
}

static void text_cannot_steer_the_terminal(UNUSED void **state)
{
    assert_shown("a\033[2J\r\n", 80, "a\\x1b[2J\\r\\n", 12);
    assert_shown("\xC2\x9B\x7F\xFF", 80, "\\xc2\\x9b\\x7f\\xff", 16);
}

static void text_is_measured_and_cut_by_columns(UNUSED void **state)
{
    assert_shown("é日本", 5, "é日本", 5);
    assert_shown("日本語", 5, "日..", 4);
    assert_shown("abcdef", 5, "abc..", 5);
    assert_shown("abc", 1, ".", 1);
}

static void assert_table(size_t width, const char *expected)
{
    json_auto_t *instances = sample();
    AUTO_BUF struct buf out = {0};
    instance_table_render(instances, width, false, &out);
    assert_string_equal(out.data, expected);
}

// clang-format off
static void a_wide_table_has_every_column_with_content(UNUSED void **state)
{
    assert_table(0,
        "id  name   mode      pid  status           restarts  uptime   cpu  memory      lag  ports        note\n"
        " 0  web10  cluster  4321  online                  0      3m  2.5%   48.2M      1ms  3000,53/udp\n"
        " 1  web9   cluster  4322  online                 12   900ms  100%    200M  blocked  3000\n"
        "12  mail   fork        -  waiting restart         3       -     -       -                        next try in 4s; exited with code 1\n");
}

static void a_narrow_table_keeps_the_reason(UNUSED void **state)
{
    assert_table(80,
        "id  name   status           restarts  uptime   cpu  memory      lag  ports\n"
        " 0  web10  online                  0      3m  2.5%   48.2M      1ms  3000,53/udp\n"
        " 1  web9   online                 12   900ms  100%    200M  blocked  3000\n"
        "12  mail   waiting restart         3       -     -       -\n"
        "    next try in 4s; exited with code 1\n");
}
// clang-format on

static void no_line_is_wider_than_the_terminal(UNUSED void **state)
{
    json_auto_t *instances = sample();
    json_put_str(json_array_get(instances, 0), "name",
                 "a-name-that-goes-on-and-on-and-on-and-on\033");
    json_put_str(json_array_get(instances, 0), "namespace", "another-long-one");
    json_put_str(json_array_get(instances, 0), "health", "unhealthy");
    for (size_t width = 36; width <= 220; width++) {
        AUTO_BUF struct buf out = {0};
        instance_table_render(instances, width, false, &out);
        for (const char *line = out.data; *line; line += strcspn(line, "\n") + 1)
            assert_in_range(strcspn(line, "\n"), 1, width);
        assert_non_null(strstr(out.data, "waiting restart"));
    }
}

static void assert_order(const char *order, const char *ids)
{
    json_auto_t *instances = sample();
    struct error error;
    assert_true(instances_sort(instances, order, &error));
    AUTO_BUF struct buf out = {0};
    for (size_t i = 0; i < json_array_size(instances); i++)
        buf_printf(&out, "%d ", (int)json_get_int(json_array_get(instances, i), "id", -1));
    assert_string_equal(out.data, ids);
}

static void sorting_is_natural_and_stable(UNUSED void **state)
{
    assert_order("name", "12 1 0 ");
    assert_order("mem:desc", "1 0 12 ");
    assert_order("uptime:asc", "12 1 0 ");
    assert_order("status:desc", "12 0 1 ");
    struct error error;
    assert_false(instances_sort(NULL, "name:up", &error));
    assert_false(instances_sort(NULL, "size", &error));
}

static void variables_do_not_pass_for_state_in_jlist(UNUSED void **state)
{
    json_auto_t *instance =
        parse("{'id':3, 'name':'web', 'index':1, 'status':'stopped', 'mode':'fork',"
              " 'settings':{'watch':['.'], 'autorestart':false, 'instance_var':'N'},"
              " 'env':{'status':'online', 'name':'x', 'PORT':'80', 'N':'1'}}");
    json_auto_t *process = pm2_process(instance);
    json_t *shape = json_object_get(process, "pm2_env");
    assert_int_equal(json_get_int(process, "pid", -1), 0);
    assert_string_equal(json_get_str(shape, "status"), "stopped");
    assert_string_equal(json_get_str(shape, "name"), "web");
    assert_string_equal(json_get_str(shape, "PORT"), "80");
    assert_string_equal(json_get_str(shape, "exec_mode"), "fork_mode");
    assert_string_equal(json_get_str(shape, "version"), "N/A");
    assert_int_equal(json_get_int(shape, "N", -1), 1);
    assert_true(json_get_bool(shape, "watch", false));
    assert_false(json_get_bool(shape, "autorestart", true));
}

static void prettylist_prints_as_node_does(UNUSED void **state)
{
    json_auto_t *value = parse("[{'a':1, 'b-c':'x\\n', 'd':[], 'e':{'f':null}}]");
    json_put_str(json_array_get(value, 0), "g", "it's");
    AUTO_BUF struct buf out = {0};
    pm2_inspect(&out, value);
    assert_string_equal(out.data, "[\n  {\n    a: 1,\n    'b-c': 'x\\n',\n    d: [],\n    e: {\n"
                                  "      f: null\n    },\n    g: 'it\\'s'\n  }\n]\n");
}

static void a_description_shows_no_variable(UNUSED void **state)
{
    json_auto_t *instance = parse("{'name':'web', 'env':{'A':'secret'}, 'settings':{'kill_timeout':"
                                  "50, 'env':{'A':'secret'}, 'env_profile':{'A':'secret'}}}");
    AUTO_BUF struct buf out = {0};
    description_render(instance, false, &out);
    assert_string_equal(out.data, "name               web\n\nSettings\nkill_timeout       50ms\n");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(figures_read_well),
        cmocka_unit_test(text_cannot_steer_the_terminal),
        cmocka_unit_test(text_is_measured_and_cut_by_columns),
        cmocka_unit_test(a_wide_table_has_every_column_with_content),
        cmocka_unit_test(a_narrow_table_keeps_the_reason),
        cmocka_unit_test(no_line_is_wider_than_the_terminal),
        cmocka_unit_test(sorting_is_natural_and_stable),
        cmocka_unit_test(variables_do_not_pass_for_state_in_jlist),
        cmocka_unit_test(prettylist_prints_as_node_does),
        cmocka_unit_test(a_description_shows_no_variable),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
