#include "daemon/io/watch/glob.h"
#include "daemon/io/watch/ignore.h"
#include "src/os/path.h"
#include "tests/unit/unit.h"

#define CWD "/home/.me/[app]"

static void globs_match_paths_and_guide_the_walk(UNUSED void **state)
{
    static const struct {
        const char *pattern;
        const char *path;
        enum glob_match match;
    } cases[] = {
        {".", "any/thing", GLOB_MATCHES},
        {"src", "src/a/b.js", GLOB_MATCHES},
        {"./src/", "src", GLOB_MATCHES},
        {"src", "src2/a.js", GLOB_MISSES},
        {"*.js", "a.js", GLOB_MATCHES},
        {"*.js", "lib", GLOB_MISSES},
        {"src/**/*.js", "src/a.js", GLOB_MATCHES},
        {"src/**/*.js", "src/a/b/c.js", GLOB_MATCHES},
        {"src/**/*.js", "src/a/b", GLOB_MAY_MATCH_BELOW},
        {"src/*/conf", "src/a", GLOB_MAY_MATCH_BELOW},
        {"src/*/conf", "src/a/other", GLOB_MISSES},
        {"**/a/b", "a/a/a/b", GLOB_MATCHES},
        {"**/a/**/b", "x/a/y/z/b/c", GLOB_MATCHES},
        {"*.@(js|ts)", "a.ts", GLOB_MATCHES},
        {"pages/[id].js", "pages/[id].js", GLOB_MATCHES},
        {"../lib", "../lib/a.js", GLOB_MATCHES},
        {"/etc/*.conf", "/etc/a.conf", GLOB_MATCHES},
        {"/", "/etc", GLOB_MATCHES},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        struct glob glob;
        glob_init(&glob, CWD, cases[i].pattern);
        AUTO_FREE char *path = path_join(CWD, cases[i].path);
        if (glob_match(&glob, path) != cases[i].match)
            fail_msg("%s against %s", cases[i].pattern, cases[i].path);
        glob_free(&glob);
    }
}

static void braces_expand_within_a_limit(UNUSED void **state)
{
    AUTO_STRLIST struct strlist list = {0};
    glob_expand_braces("{a,b{1,2}}/{x}.{js,}", &list);
    assert_int_equal(list.count, 6);
    assert_true(strlist_contains(&list, "b2/{x}.js"));
    assert_true(strlist_contains(&list, "a/{x}."));

    AUTO_STRLIST struct strlist many = {0};
    glob_expand_braces("{a,b,c,d}{a,b,c,d}{a,b,c,d}{a,b,c,d}{a,b,c,d}{a,b,c,d}{a,b,c,d}", &many);
    assert_int_equal(many.count, 256);
}

static bool is_ignored(const char *pattern, const char *root, const char *path)
{
    AUTO_STRLIST struct strlist patterns = {0};
    if (pattern)
        strlist_add(&patterns, pattern);
    struct ignore *ignore = ignore_new(CWD, pattern ? &patterns : NULL);
    AUTO_FREE char *full_root = path_join(CWD, root);
    AUTO_FREE char *full_path = path_join(CWD, path);
    bool matches = ignore_matches(ignore, full_root, full_path);
    ignore_free(ignore);
    return matches;
}

static void each_form_ignores_one_path_and_keeps_another(UNUSED void **state)
{
    static const struct {
        const char *pattern;
        const char *ignored;
        const char *kept;
    } cases[] = {
        {NULL, ".git/HEAD", "app.js"},
        {NULL, "a/.env", "a/b.env"},
        {NULL, "a/node_modules", "a/node_modules2"},
        {NULL, "node_modules/x/y.js", "my_node_modules/x"},
        {"", "a.js~", ".env"},
        {"", ".a.js.swp", "node_modules/x"},
        {"logs", "a/logs/x", "logs.js"},
        {"logs/", "a/logs", "catalogs"},
        {"./logs", "logs/x", "a/logs/x"},
        {"client/img", "client/img/a.png", "x/client/img"},
        {"logs/*", "logs/a", "a/logs/a"},
        {"*.log", "a/b.log", "a/b.login"},
        {"*.{log,tmp}", "b.tmp", "b.js"},
        {"**/*.test.js", "a/b.test.js", "a/b.js"},
        {"**/cache/**", "a/cache", "a/cached"},
        {".*", "a/.git", "a/b.js"},
        {"/home/.me/*/tmp", "tmp/a", "a/tmp"},
        {"[\\/\\\\]\\./", ".git", "a/b.js"},
        {"/(^|[\\/\\\\])\\../", "a/.cache/b", "a/b.js"},
        {"\\.log$", "a/b.log", "a/blog"},
        {"/\\.LOG$/i", "b.log", "b.js"},
        {"^tmp", "tmp1/a", "a/tmp"},
        {"(?:logs|uploads)", "a/uploads/b", "a/b.js"},
        {"dump-\\d+", "dump-12", "dump-d"},
        {"v[\\d]$", "v1", "vd"},
        {"^((a{999}){999}){999}", "b~", "a"},
        {"^a++++++++++++++++++++++++++++++", "b~", "a"},
        {"broken\\(", "broken(", "broken"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        if (!is_ignored(cases[i].pattern, ".", cases[i].ignored))
            fail_msg("case %zu keeps %s", i, cases[i].ignored);
        if (is_ignored(cases[i].pattern, ".", cases[i].kept))
            fail_msg("case %zu ignores %s", i, cases[i].kept);
    }
}

static void what_is_named_in_watch_is_not_ignored(UNUSED void **state)
{
    assert_false(is_ignored(NULL, ".env", ".env"));
    assert_false(is_ignored(NULL, "../lib", "../lib/a.js"));
    assert_false(is_ignored("node_modules", "node_modules/mine", "node_modules/mine/a.js"));
    assert_true(is_ignored("node_modules", "/opt/lib", "/opt/lib/node_modules"));
    assert_true(is_ignored("**/src/gen", "src", "src/gen"));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(globs_match_paths_and_guide_the_walk),
        cmocka_unit_test(braces_expand_within_a_limit),
        cmocka_unit_test(each_form_ignores_one_path_and_keeps_another),
        cmocka_unit_test(what_is_named_in_watch_is_not_ignored),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
