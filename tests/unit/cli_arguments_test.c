#include "cli/arguments.h"
#include "cli/client/retry.h"
#include "cli/command_table.h"
#include "cli/commands/targets.h"
#include "cli/flag_set.h"

#include "tests/unit/unit.h"

#include <string.h>

/* The invocation as JSON, or the error. Words are separated by spaces. */
static void assert_parsed(const char *line, const char *expected)
{
    AUTO_STRLIST struct strlist words = {0};
    strlist_add(&words, "pm");
    AUTO_FREE char *copy = xstrdup(line);
    for (char *rest = copy, *word; (word = strsep(&rest, " "));)
        strlist_add(&words, word);
    int at = arguments_find_command((int)words.count, words.items);
    const struct command *command = command_find(words.items[at]);
    assert_non_null(command);

    struct invocation call;
    struct error error;
    AUTO_BUF struct buf text = {0};
    if (arguments_parse(&call, command, (int)words.count, words.items, at, &error)) {
        json_auto_t *parts =
            json_pack("[oOO]", json_from_strlist(&call.args), call.flags, call.settings);
        buf_printf(&text, "%s ", command->name);
        json_write(&text, parts);
        for (char *quote = text.data; (quote = strchr(quote, '"'));)
            *quote = '\'';
    } else {
        buf_add_str(&text, error.text);
    }
    arguments_free(&call);
    assert_string_equal(text.data, expected);
}

static void flags_go_anywhere(UNUSED void **state)
{
    const char *expected = "start [['a.js'],{},{'instances':4,'name':'web'}]";
    assert_parsed("start a.js -i 4 --name web", expected);
    assert_parsed("start -i4 --name=web a.js", expected);
    assert_parsed("-i 4 start a.js -n web", expected);
    assert_parsed("--host list ls", "list [[],{'host':['list']},{}]");
    assert_parsed("start -fs a", "start [['a'],{'force':[''],'silent':['']},{}]");
}

static void a_value_is_never_taken_for_a_command(UNUSED void **state)
{
    assert_parsed("--name stop start stop", "start [['stop'],{},{'name':'stop'}]");
}

static void words_after_the_dashes_are_not_flags(UNUSED void **state)
{
    assert_parsed("start a -- -i 2 --", "start [['a'],{},{'args':['-i','2','--']}]");
    assert_parsed("restart a --", "restart [['a'],{},{'args':[]}]");
    assert_parsed("send a -- --help", "send [['a','--help'],{},{}]");
}

static void negative_numbers_are_arguments(UNUSED void **state)
{
    assert_parsed("scale web -1", "scale [['web','-1'],{},{}]");
    assert_parsed("start a -i -1", "start [['a'],{},{'instances':-1}]");
}

static void an_optional_value_never_takes_the_only_target(UNUSED void **state)
{
    assert_parsed("start --watch a.js", "start [['a.js'],{},{'watch':['.']}]");
    assert_parsed("start --watch src a.js", "start [['a.js'],{},{'watch':['src']}]");
    assert_parsed("--watch start a.js", "start [['a.js'],{},{'watch':['.']}]");
    assert_parsed("start a --watch x --watch y", "start [['a'],{},{'watch':['x','y']}]");
}

static void exit_codes_may_follow_one_another(UNUSED void **state)
{
    assert_parsed("start --stop-exit-codes 3 4 a", "start [['a'],{},{'stop_exit_codes':[3,4]}]");
}

static void mistakes_are_named(UNUSED void **state)
{
    assert_parsed("start a --instnces=2",
                  "'start' has no flag --instnces; did you mean --instances?");
    assert_parsed("kill --keep-lis", "'kill' has no flag --keep-lis; did you mean --keep-list?");
    assert_parsed("list -sZ", "'list' has no flag -sZ; see 'pm list --help'");
    assert_parsed("start a --queue",
                  "'start' has no flag --queue; the app's own arguments go after --");
    assert_parsed("start a -n", "--name needs a value");
    assert_parsed("list --json=1", "--json takes no value");
    assert_parsed("scale web", "an argument is missing: pm scale NAME N|+N|-N");
    assert_parsed("env a b", "'b' is one argument too many: pm env TARGET");
    assert_parsed("stop a --host x,y", "'stop' takes one --host");
    assert_parsed("list --host x,", "--host needs the name of a machine");
}

static void help_needs_no_arguments(UNUSED void **state)
{
    assert_parsed("del -h", "delete [[],{'help':['']},{}]");
}

static void no_name_or_letter_means_two_things(UNUSED void **state)
{
    const struct command *command;
    for (size_t i = 0; (command = command_at(i)); i++) {
        AUTO_STRLIST struct strlist names = {0};
        command_names(command, &names);
        for (size_t n = 0; n < names.count; n++)
            assert_ptr_equal(command_find(names.items[n]), command);
        AUTO_FLAG_SET struct flag_set flags = flag_set_of(command);
        for (const struct known_flag *known = flags.items; known < flags.items + flags.count;
             known++)
            if (known->flag.letter)
                assert_ptr_equal(flag_set_find_letter(&flags, known->flag.letter), known);
    }
}

static void start_tells_known_apps_from_scripts(UNUSED void **state)
{
    json_auto_t *known = json_pack("[{s:i, s:s, s:s}, {s:i, s:s}]", "id", 7, "name", "npm",
                                   "namespace", "shop", "id", 8, "name", "a.js");
    json_auto_t *renamed = json_pack("{s:s}", "name", "api");
    assert_true(targets_means_known("npm", known, NULL, false));
    assert_true(targets_means_known("npm", known, NULL, true));
    assert_true(targets_means_known("shop", known, NULL, false));
    assert_true(targets_means_known("7", known, NULL, false));
    assert_true(targets_means_known("all", NULL, NULL, false));
    assert_true(targets_means_known("a.js", known, NULL, false));
    assert_false(targets_means_known("a.js", known, NULL, true));
    assert_false(targets_means_known("npm", known, renamed, false));
    assert_false(targets_means_known("other", known, NULL, false));
}

static bool is_repeated(const char *method, const char *params_text)
{
    json_auto_t *params = json_loads(params_text, 0, NULL);
    return retry_prepare(method, params);
}

static void only_harmless_calls_are_repeated(UNUSED void **state)
{
    assert_true(is_repeated("stop", "{}"));
    assert_true(is_repeated("start", "{\"targets\":[]}"));
    assert_true(is_repeated("scale", "{\"instances\":2}"));
    assert_false(is_repeated("start", "{\"apps\":[]}"));
    assert_false(is_repeated("scale", "{\"delta\":1}"));
    assert_false(is_repeated("restart", "{}"));
    assert_false(is_repeated("signal", "{}"));
    assert_false(is_repeated("send", "{}"));

    json_auto_t *params = json_object();
    assert_true(retry_prepare("delete", params));
    assert_true(json_get_bool(params, "ignore_missing", false));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(flags_go_anywhere),
        cmocka_unit_test(a_value_is_never_taken_for_a_command),
        cmocka_unit_test(words_after_the_dashes_are_not_flags),
        cmocka_unit_test(negative_numbers_are_arguments),
        cmocka_unit_test(an_optional_value_never_takes_the_only_target),
        cmocka_unit_test(exit_codes_may_follow_one_another),
        cmocka_unit_test(mistakes_are_named),
        cmocka_unit_test(help_needs_no_arguments),
        cmocka_unit_test(no_name_or_letter_means_two_things),
        cmocka_unit_test(start_tells_known_apps_from_scripts),
        cmocka_unit_test(only_harmless_calls_are_repeated),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
