#include "daemon/io/log/log.h"
#include "src/base/text.h"
#include "src/os/log_archive.h"
#include "tests/unit/unit.h"

#include <stdlib.h>
#include <string.h>

#define APP(...) (&(struct app_config){.name = "a", .cwd = "/srv", __VA_ARGS__})

static void expect(const struct app_config *config, const char *out, const char *both)
{
    struct log_paths paths;
    log_paths_resolve(&paths, config, 7);
    assert_string_equal(paths.out, out);
    assert_true(text_equal(paths.both, both));
    log_paths_free(&paths);
}

static void the_id_is_added_when_pm2_adds_it(UNUSED void **state)
{
    expect(APP(), "/h/logs/a-out.log", NULL);
    expect(APP(.instances_given = true, .instances = 0), "/h/logs/a-out.log", NULL);
    expect(APP(.instances_given = true, .instances = 1), "/h/logs/a-out-7.log", NULL);
    expect(APP(.exec_mode = EXEC_MODE_CLUSTER, .log_file = ""), "/h/logs/a-out-7.log",
           "/h/logs/a-7.log");
    expect(APP(.exec_mode = EXEC_MODE_CLUSTER, .merge_logs = TRISTATE_YES), "/h/logs/a-out.log",
           NULL);
}

static void named_files(UNUSED void **state)
{
    expect(APP(.out_file = "./l/o-2024.log", .log_file = "/b.txt", .merge_logs = TRISTATE_NO),
           "/srv/l/o-2024-7.log", "/b.txt");
    expect(APP(.out_file = "NULL", .log_file = "NULLS.log"), "/dev/null", "/srv/NULLS.log");
    expect(APP(.out_file = "o.log", .disable_logs = true), "/dev/null", NULL);
}

static void expect_stem(const char *name, const char *expected)
{
    AUTO_FREE char *stem = log_file_stem(name);
    assert_string_equal(stem, expected);
}

static void a_name_stays_one_harmless_part_of_a_path(UNUSED void **state)
{
    expect_stem("my-app_v1.2", "my-app_v1.2");
    expect_stem("../a b%\n", "..%2Fa%20b%25%0A");
    expect_stem("é\xFF\xC2\x9B", "é%FF%C2%9B");
}

static void add_paths(struct strlist *all, const char *name)
{
    for (int merge = TRISTATE_NO; merge <= TRISTATE_YES; merge++) {
        struct app_config config = {.name = name, .cwd = "/", .log_file = "", .merge_logs = merge};
        struct log_paths paths;
        log_paths_resolve(&paths, &config, 7);
        const char *each[] = {paths.out, paths.error, paths.both};
        for (size_t i = 0; i < COUNT_OF(each); i++) {
            if (strlist_contains(all, each[i]))
                fail_msg("two logs are %s", each[i]);
            assert_in_range(strlen(strrchr(each[i], '/')), 1, 230);
            strlist_add(all, each[i]);
        }
        log_paths_free(&paths);
    }
}

static void two_names_never_share_a_file(UNUSED void **state)
{
    static const char *const parts[] = {"", "-out", "-error", "-7", "-", "_", " ", "%20", "+all"};
    AUTO_STRLIST struct strlist names = {0}, all = {0};
    for (size_t i = 0; i < COUNT_OF(parts) * COUNT_OF(parts); i++) {
        AUTO_FREE char *name =
            xasprintf("a%s%s", parts[i / COUNT_OF(parts)], parts[i % COUNT_OF(parts)]);
        if (!strlist_contains(&names, name))
            strlist_add(&names, name);
    }
    strlist_add_owned(&names, xasprintf("%128s", "a"));
    strlist_add_owned(&names, xasprintf("%128s", "b"));
    for (size_t i = 0; i < names.count; i++)
        add_paths(&all, names.items[i]);
}

static void only_our_own_names_are_archives(UNUSED void **state)
{
    assert_string_equal(log_archive_suffix("a.log.000001"), ".000001");
    assert_string_equal(log_archive_suffix("a.000001.log.0100000.gz"), ".0100000.gz");
    assert_null(log_archive_suffix("a.log.1"));
    assert_null(log_archive_suffix("a.log.20270102"));
    assert_null(log_archive_suffix("a.log.000001.bak"));
}

int main(void)
{
    setenv("PM_HOME", "/h", 1);
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_id_is_added_when_pm2_adds_it),
        cmocka_unit_test(named_files),
        cmocka_unit_test(a_name_stays_one_harmless_part_of_a_path),
        cmocka_unit_test(two_names_never_share_a_file),
        cmocka_unit_test(only_our_own_names_are_archives),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
