#include "src/base/text.h"
#include "src/config/app_config.h"
#include "src/config/flags.h"
#include "src/config/spec_list.h"
#include "src/os/file.h"
#include "tests/unit/json_literal.h"

#include <signal.h>
#include <stdlib.h>
#include <string.h>

static struct strlist errors, warnings;

static int forget_sentences(UNUSED void **state)
{
    strlist_free(&errors);
    strlist_free(&warnings);
    return 0;
}

/* Also checks that the spec comes out of a second pass unchanged. */
static json_t *spec_of(const char *keys)
{
    forget_sentences(NULL);
    AUTO_FREE char *text = xasprintf("{script: 'a.js', %s}", keys);
    json_auto_t *app = literal(text);
    json_t *spec = spec_normalize(app, "/here", &errors, &warnings);
    json_auto_t *again = spec ? spec_normalize(spec, "/elsewhere", &errors, &warnings) : NULL;
    assert_true(!spec || json_equal(spec, again));
    return spec;
}

static void every_form_of_a_value_gives_the_canonical_one(UNUSED void **state)
{
    static const char *const cases[][3] = {
        {"", "name", "'a'"},
        {"script: 'node a/p2.js --x'", "name", "'p2'"},
        {"script: 'sleep 100'", "name", "'sleep 100'"},
        {"script: './worker/'", "name", "'worker'"},
        {"name: 5", "name", "'5'"},
        {"env_name: 'live', appendEnvToName: true", "name", "'a-live'"},
        {"", "cwd", "'/here'"},
        {"cwd: './sub/'", "cwd", "'/here/sub'"},
        {"cwd: '~/x'", "cwd", "'/home/u/x'"},
        {"args: '-a  \"b c\" --k=\\'v w\\' \"\" $X it\\'s'", "args",
         "['-a', 'b c', \"--k='v w'\", '$X', \"it's\"]"},
        {"args: ['', 80, null]", "args", "['', '80']"},
        {"args: ' k=\"a b\"c \" \" {\"d\":1}\\u00a0e \"f'", "args",
         "['k=\"a b\"', 'c', '{\"d\":1}', 'e', '\"f']"},
        {"args: ''", "args", "null"},
        {"interpreterArgs: '-r x'", "node_args", "['-r', 'x']"},
        {"interpreter_args: '-b', node_args: '-a'", "node_args", "['-a']"},
        {"interpreter_args: '-b', node_args: []", "node_args", "['-b']"},
        {"instances: 'MAX'", "instances", "0"},
        {"instances: '-1'", "instances", "-1"},
        {"instances: 2.5", "instances", "2"},
        {"exec_mode: 'Cluster_mode'", "exec_mode", "'cluster'"},
        {"exec_mode: 'cluster', execute_command: true", "exec_mode", "'fork'"},
        {"env: {A: 1, B: 0.30000000000000004, C: true, D: null, E: {x: [1]}}", "env",
         "{A: '1', B: '0.30000000000000004', C: 'true', D: 'null', E: '{\"x\":[1]}'}"},
        {"env_name: 'a', env_a: {X: 1}, env_b: {X: 2}", "env_profile", "{X: '1'}"},
        {"env_a: {X: 1}", "env_a", "null"},
        {"filter_env: 'AWS'", "filter_env", "'AWS'"},
        {"port: '3000'", "port", "3000"},
        {"user: 33", "uid", "'33'"},
        {"umask: 23", "umask", "'027'"},
        {"umask: '0022'", "umask", "'022'"},
        {"rlimits: 'nofile=1024:unlimited,core=0'", "rlimits",
         "{nofile: [1024, -1], core: [0, 0]}"},
        {"rlimits: {STACK: {soft: '8M', hard: '8M'}}", "rlimits", "{stack: [8388608, 8388608]}"},
        {"output: 'NULL'", "out_file", "'/dev/null'"},
        {"log: true", "log_file", "true"},
        {"log_date_format: false", "log_date_format", "null"},
        {"combine_logs: 'No'", "merge_logs", "false"},
        {"minUptime: '10s'", "min_uptime", "10000"},
        {"max_restarts: 0", "max_restarts", "0"},
        {"stop_exit_codes: 0", "stop_exit_codes", "[0]"},
        {"stop_exit_codes: '3 4,5'", "stop_exit_codes", "[3, 4, 5]"},
        {"kill_signal: 'term'", "kill_signal", "'SIGTERM'"},
        {"cron: 0", "cron_restart", "null"},
        {"depends_on: 'my db , cache'", "depends_on", "['my db', 'cache']"},
        {"watch: true", "watch", "['.']"},
        {"watch: true, ext: 'js,.ts'", "watch", "['**/*.js', '**/*.ts']"},
        {"ignore_watch: []", "ignore_watch", "[]"},
        {"health_check: '/up'", "health_check", "{url: '/up'}"},
        {"health_check: 'tcp://db:5432'", "health_check", "{tcp: 'db:5432'}"},
        {"health_check: 3000", "health_check", "{tcp: '3000'}"},
        {"health_check: '/bin/test -e up'", "health_check", "{command: '/bin/test -e up'}"},
        {"health_check: {url: 'http://a/', interval: '2s'}", "health_check",
         "{url: 'http://a/', interval: 2000}"},
        {"health_check: {url: '/', enabled: false}", "health_check", "null"},
        {"vizion: false", "vizion", "null"},
    };
    setenv("HOME", "/home/u", true);
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        json_auto_t *spec = spec_of(cases[i][0]);
        if (!spec)
            fail_msg("%s: %s", cases[i][0], errors.items[0]);
        assert_json(json_object_get(spec, cases[i][1]), cases[i][2]);
    }
}

static void a_wrong_value_gives_one_error_that_names_the_key(UNUSED void **state)
{
    static const char *const cases[] = {
        "script: null",
        "script: ['a']",
        "name: ''",
        "name: 'all'",
        "name: 'a\\u001b'",
        "instances: 'two'",
        "instances: 10001",
        "exec_mode: 'clustre'",
        "autorestart: 'maybe'",
        "kill_timeout: -1",
        "port: 65536",
        "env: {'A=B': 1}",
        "env: ['A=1']",
        "env_live: [1]",
        "args: {a: 1}",
        "umask: 27",
        "umask: '999'",
        "rlimits: {files: 1}",
        "rlimits: 'core=2:1'",
        "stop_exit_codes: [256]",
        "listen: 'here'",
        "cron_restart: '* * *'",
        "socket_activation: true",
        "health_check: {interval: 5}",
        "health_check: true",
        "health_check: 'ftp://a'",
        "cwd: true",
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        assert_null(spec_of(cases[i]));
        assert_int_equal(errors.count, 1);
        AUTO_FREE char *key = xstrndup(cases[i], strcspn(cases[i], " "));
        if (!strstr(errors.items[0], key))
            fail_msg("%s: %s", cases[i], errors.items[0]);
    }
}

static void an_unknown_key_warns_with_the_nearest(UNUSED void **state)
{
    json_auto_t *spec = spec_of("max_memory_restrat: 1, colour: 1");
    assert_non_null(spec);
    assert_string_equal(warnings.items[0], "app \"a\": unknown key \"max_memory_restrat\"; did you "
                                           "mean max_memory_restart?");
    assert_string_equal(warnings.items[1], "app \"a\": unknown key \"colour\"");
}

static void loading_fills_in_the_defaults(UNUSED void **state)
{
    struct app_config config;
    json_auto_t *plain = spec_of("");
    app_config_load(&config, plain);
    assert_string_equal(config.namespace, "default");
    assert_true(config.autorestart && config.autostart && config.treekill);
    assert_true(config.port == -1 && config.umask == -1 && config.max_restarts == -1);
    assert_true(config.kill_timeout == 10000 && config.kill_signal == SIGINT);
    assert_true(config.exec_mode == EXEC_MODE_UNSET && config.balance == BALANCE_AUTO);
    assert_true(!config.instances_given && app_config_instance_count(&config) == 1);

    json_auto_t *full = spec_of("exec_mode: 'cluster', balance: 'ip-hash', log_type: 'json', "
                                "listen: 80, socket_activation: true, umask: '027', log: true, "
                                "merge_logs: false, instances: -9999, health_check: '/'");
    app_config_load(&config, full);
    assert_true(config.exec_mode == EXEC_MODE_CLUSTER && config.balance == BALANCE_IP_HASH);
    assert_true(config.log_type == LOG_TYPE_JSON && config.merge_logs == TRISTATE_NO);
    assert_true(config.kill_signal == SIGTERM && config.umask == 027);
    assert_string_equal(config.log_file, "");
    assert_int_equal(config.health_check.retries, 3);
    assert_int_equal(app_config_instance_count(&config), 1);
}

static void check_changes(const char *before, const char *after, const char *expected)
{
    json_auto_t *old = spec_of(before);
    json_auto_t *new = spec_of(after);
    AUTO_STRLIST struct strlist keys = {0};
    spec_changed_keys(old, new, &keys);
    json_auto_t *list = json_from_strlist(&keys);
    assert_json(list, expected);
}

static void only_effective_changes_count(UNUSED void **state)
{
    check_changes("env: {A: 1, B: 2}",
                  "env: {B: '2', A: 1}, kill_timeout: '10s', config_file: '/f'", "[]");
    check_changes("env: {A: 1}", "time: true, health_check: '/'",
                  "['env', 'time', 'health_check']");
    check_changes("instances: 2", "instances: 3", "['instances']");
    check_changes("", "instances: 3", "['instances', 'exec_mode']");
}

static void use_flag(json_t *settings, const char *name, const char *text)
{
    size_t count;
    const struct app_flag *flag = app_flags(&count);
    for (; !text_equal(flag->name, name); flag++)
        assert_true(--count > 0);
    struct error error;
    assert_true(app_flag_apply(flag, text, settings, &error));
}

static void flags_lay_settings_over_a_spec(UNUSED void **state)
{
    json_auto_t *spec = spec_of("watch: true, time: true");
    json_auto_t *settings = json_object();
    use_flag(settings, "no-watch", NULL);
    use_flag(settings, "no-autorestart", NULL);
    use_flag(settings, "no-vizion", NULL);
    use_flag(settings, "watch-delay", "2.5");
    use_flag(settings, "filter-env", "A");
    use_flag(settings, "filter-env", "B");
    use_flag(settings, "cwd", "sub");
    json_auto_t *changed = spec_overlay(spec, settings, "/other", &errors, &warnings);
    assert_json(changed, "{script: 'a.js', name: 'a', cwd: '/other/sub', time: true, "
                         "autorestart: false, watch_delay: 2500, filter_env: ['A', 'B']}");
    assert_json(json_object_get(spec, "watch"), "['.']");
}

static void a_list_refuses_cycles_and_shared_names(UNUSED void **state)
{
    json_auto_t *diamond = literal("[{name: 'a', depends_on: ['b', 'c', 'x']}, {name: 'c'}, "
                                   "{name: 'b', depends_on: ['c']}]");
    assert_true(spec_list_check(diamond, &errors));
    json_auto_t *ring = literal("[{name: 'a', depends_on: ['b']}, {name: 'b', depends_on: ['c']}, "
                                "{name: 'c', depends_on: ['b']}]");
    assert_false(spec_list_check(ring, &errors));
    assert_string_equal(errors.items[0], "app \"b\": depends_on: a cycle: b -> c -> b");
    json_auto_t *twins = literal("[{name: 'a'}, {name: 'a'}]");
    assert_false(spec_list_check(twins, &errors));
}

/* The text of the manual's entry whose heading has this key, or NULL. */
static char *manual_entry(const char *manual, const char *key)
{
    AUTO_FREE char *heading = xasprintf("\n.It Ic %s", key);
    for (const char *at = manual; (at = strstr(at, heading)); at++) {
        const char *end = strstr(at + 1, "\n.It ");
        if (strchr(" \n", at[strlen(heading)]))
            return xstrndup(at, end ? (size_t)(end - at) : strlen(at));
    }
    return NULL;
}

static void the_manual_agrees_with_the_table(UNUSED void **state)
{
    AUTO_FREE char *path = xasprintf("%s/man/pm.ini.5", getenv("PM_SOURCE"));
    AUTO_BUF struct buf manual = {0};
    assert_true(file_read(path, &manual, 1 << 20));
    const char *ignored = strstr(manual.data, "\n.Ss Keys with no effect");
    assert_non_null(ignored);
    for (size_t i = 0; i < app_option_count; i++) {
        const struct app_option *option = &app_options[i];
        AUTO_FREE char *entry = option->type == OPTION_IGNORED
                                    ? xstrdup(ignored)
                                    : manual_entry(manual.data, option->key);
        AUTO_FREE char *words =
            xasprintf("%s %s %s", option->key, option->aliases ?: "", option->fallback ?: "");
        for (char *rest = words, *word; (word = strsep(&rest, " "));)
            if (!entry || !strstr(entry, word))
                fail_msg("pm.ini(5) lacks \"%s\" under %s", word, option->key);
    }
    for (const char *at = manual.data; (at = strstr(at + 1, "\n.It Ic ")) && at < ignored;) {
        AUTO_FREE char *key = xstrndup(at + 8, strcspn(at + 8, " \n"));
        if (!option_find(key) && !text_equal(key, "env_"))
            fail_msg("pm.ini(5) describes %s, which is no key", key);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_form_of_a_value_gives_the_canonical_one),
        cmocka_unit_test(a_wrong_value_gives_one_error_that_names_the_key),
        cmocka_unit_test(an_unknown_key_warns_with_the_nearest),
        cmocka_unit_test(loading_fills_in_the_defaults),
        cmocka_unit_test(only_effective_changes_count),
        cmocka_unit_test(flags_lay_settings_over_a_spec),
        cmocka_unit_test_setup(a_list_refuses_cycles_and_shared_names, forget_sentences),
        cmocka_unit_test(the_manual_agrees_with_the_table),
    };
    return cmocka_run_group_tests(tests, NULL, forget_sentences);
}
