#include "src/config/dotenv.h"
#include "src/config/ini_file.h"
#include "tests/unit/json_literal.h"

#include <string.h>

/* Each reader gives a document, or its first error as a string. */
typedef json_t *reader_fn(const char *text);

static json_t *from_dotenv(const char *text)
{
    struct error error;
    json_auto_t *variables = json_object();
    return dotenv_parse(text, strlen(text), variables, &error) ? json_incref(variables)
                                                               : json_text(error.text);
}

static json_t *from_ini(const char *text)
{
    AUTO_STRLIST struct strlist errors = {0}, warnings = {0};
    json_t *apps = ini_file_parse_apps("f", text, &errors, &warnings);
    if (apps && warnings.count > 0)
        json_array_append_new(apps, json_text(warnings.items[0]));
    return apps ? apps : json_text(errors.items[0]);
}

static json_t *from_yaml(const char *text)
{
    struct error error;
    json_t *document = yaml_read("f", text, &error);
    return document ? document : json_text(error.text);
}

static json_t *from_json5(const char *text)
{
    struct error error;
    bool needs_node;
    json_t *document = json5_read("f", text, &needs_node, &error);
    return document ? document : json_text(needs_node ? "needs Node" : error.text);
}

static void check(reader_fn *read, const char *text, const char *expected)
{
    json_auto_t *result = read(text);
    assert_json(result, expected);
}

static void check_error(reader_fn *read, const char *text, const char *start)
{
    json_auto_t *result = read(text);
    const char *error = json_is_string(result) ? json_string_value(result) : "no error";
    if (strncmp(error, start, strlen(start)) != 0)
        fail_msg("expected %s, not %s", start, error);
}

static void dotenv_reads_what_people_write(UNUSED void **state)
{
    check(from_dotenv, "\xEF\xBB\xBF# c\r\n\r\n\texport A = one two # c\r\nB=\rC: 3",
          "{A: 'one two', B: '', C: '3'}");
    check(from_dotenv, "A=\"x\\ny\" # c\nB='x\\n #y'\nC=`'\"`\nD=\"one\r\ntwo\"\nE=\"a\" b",
          "{A: 'x\\ny', B: 'x\\\\n #y', C: '\\'\"', D: 'one\\ntwo', E: '\"a\" b'}");
    check(from_dotenv, "A=pa#ss\nB=$A=\nC= # c\nD=\"C:\\\"\nexport=1",
          "{A: 'pa#ss', B: '$A=', C: '', D: 'C:\\\\', export: '1'}");
    check_error(from_dotenv, "A=1\nsecret\n", "2: expected NAME=value");
    check_error(from_dotenv, "\nA=\"open\nB=1\n", "2: the quote that opens A");
}

static void ini_reads_sections_lists_and_parts(UNUSED void **state)
{
    check(from_ini,
          "; c\n [ APP: my [web] ] ; c\n\tscript = \"a b\" ; c\n  Instances: 2 # c\n"
          "args = \"x y\" z\nargs = [\"\"]\nwatch = src\nwatch = lib\nenv.A = ' 1 ; 2 '\n"
          "env_live.B =\nhealth_check = /up ; c\nhealth_check.retries = 2\nrlimits.core = 0\n"
          "[app:empty]\n",
          "[{name: 'my [web]', script: 'a b', instances: 2, args: ['x y', 'z', ''], "
          "watch: ['src', 'lib'], env: {A: ' 1 ; 2 '}, env_live: {B: ''}, "
          "health_check: {url: '/up', retries: '2'}, rlimits: {core: '0'}}, {name: 'empty'}]");
    check_error(from_ini, "[app:a]\n\nport = x", "f:3: port: expected a whole number");
    check_error(from_ini, "[app:a]\nscript\n", "f:2: expected KEY = VALUE");
    check(from_ini, "[app:a]\nscript = a.js  # c", "[{name: 'a', script: 'a.js'}]");
    check_error(from_ini, "[app:a]\nscript =\xC2\xA0x", "f:2: a no-break space");
    check_error(from_ini, "[app:a]\nargs = [a, b]", "f:2: args: expected a JSON list");
    check_error(from_ini, "script = a", "f:1: a key before");
    check_error(from_ini, "[program:a]", "f:1: expected [app:NAME]");
    check_error(from_ini, "[app:a\n", "f:1: expected ]");
}

static void ini_loses_nothing_of_long_lines_or_commands(UNUSED void **state)
{
    AUTO_FREE char *text = xasprintf("[app:%0100d]\nenv.A = %09000d\nscript = a ; b\n", 1, 2);
    json_auto_t *apps = from_ini(text);
    const json_t *app = json_array_get(apps, 0);
    assert_int_equal(strlen(json_get_str(app, "name")), 100);
    assert_int_equal(strlen(json_get_str(json_object_get(app, "env"), "A")), 9000);
    assert_string_equal(json_get_str(app, "script"), "a ; b");
    assert_non_null(
        strstr(json_string_value(json_array_get(apps, 1)), "f:3: script: what follows"));
}

static void json5_needs_node_only_for_expressions(UNUSED void **state)
{
    json_auto_t *read = from_json5("// c\n{a: 'it\\'s \"\\x41\"', /* c */ $b: [0x10, +.5, -1,],\n"
                                   "\"c\": \"//\\u00e9\\\nd\", id: 12345678901234567890,}");
    AUTO_BUF struct buf text = {0};
    json_write(&text, read);
    assert_string_equal(text.data, "{\"a\":\"it's \\\"A\\\"\",\"$b\":[16,0.5,-1],"
                                   "\"c\":\"//\xC3\xA9"
                                   "d\",\"id\":\"12345678901234567890\"}");
    const char *expressions[] = {"[process.env.X]", "[60 * 1000]", "[2 -1]",
                                 "[`a`]",           "[0o27]",      "['a' + 'b']"};
    for (size_t i = 0; i < COUNT_OF(expressions); i++)
        check_error(from_json5, expressions[i], "needs Node");
    check_error(from_json5, "/*\n*/ {a: 1\nb: 2}", "f:3: '}' expected");
    check_error(from_json5, "[\n'a\n']", "f:2: a string is not closed");
    check_error(from_json5, "[,]", "f:1: ");
}

static void yaml_types_values_and_merges_anchors(UNUSED void **state)
{
    check(from_yaml,
          "a : 1 # c\nb: [True, yes, ~, '2', 1.5, 1.10, 007, 0x1F, !!str 3]\nc:\n- -r\nd: {}",
          "{a: 1, b: [true, 'yes', null, '2', 1.5, '1.10', '007', 31, '3'], c: ['-r'], d: {}}");
    check(from_yaml, "---\n- &x {a: 1, b: 1}\n- &y {b: 2, c: 2}\n- {a: 3, <<: [*x, *y]}\n---\n",
          "[{a: 1, b: 1}, {b: 2, c: 2}, {a: 3, b: 1, c: 2}]");
    check_error(from_yaml, "a: 1\na: 2", "f:2: a is given twice");
    check_error(from_yaml, "a:\n\tb: 1", "f:2: YAML is indented with spaces");
    check_error(from_yaml, "a: &a [*a]", "f:1: *a has no anchor");
    check_error(from_yaml, "a: 1\n---\nb: 1", "f:2: a second document");
    check_error(from_yaml, "a: 1\nb: \xFF", "f:2: ");
}

static void nesting_and_aliases_are_bounded(UNUSED void **state)
{
    char deep[1000] = {0};
    memset(deep, '[', sizeof deep - 1);
    check_error(from_yaml, deep, "f:1: nested over the limit");
    check_error(from_json5, deep, "f:1: nested over the limit");
    AUTO_BUF struct buf many = {0};
    for (int i = 0; i <= CONFIG_CONTAINERS_MAX; i++)
        buf_add_str(&many, i == 0 ? "[" : "{},");
    buf_add_char(&many, ']');
    check_error(from_yaml, many.data, "f:1: over the limit of 100000");
    check_error(from_json5, many.data, "f:1: over the limit of 100000");
    AUTO_BUF struct buf doubling = {0};
    buf_add_str(&doubling, "[&a0 x");
    for (int i = 0; i < 60; i++)
        buf_printf(&doubling, ", &a%d [*a%d, *a%d]", i + 1, i, i);
    check_error(from_yaml, doubling.data, "f:1: with its aliases written out");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(dotenv_reads_what_people_write),
        cmocka_unit_test(ini_reads_sections_lists_and_parts),
        cmocka_unit_test(ini_loses_nothing_of_long_lines_or_commands),
        cmocka_unit_test(json5_needs_node_only_for_expressions),
        cmocka_unit_test(yaml_types_values_and_merges_anchors),
        cmocka_unit_test(nesting_and_aliases_are_bounded),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
