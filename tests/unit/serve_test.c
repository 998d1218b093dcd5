#include "cli/helpers/serve/conditions.h"
#include "cli/helpers/serve/content_type.h"
#include "cli/helpers/serve/folder.h"
#include "src/base/alloc.h"
#include "tests/unit/unit.h"

#define DATE "Thu, 01 Jan 1970 00:00:10 GMT"

static const struct validators validators = {"\"tag\"", DATE};

static void ranges_stay_inside_the_file(UNUSED void **state)
{
    static const struct {
        const char *range;
        struct portion portion;
    } cases[] = {
        {"bytes=0-0", {206, 0, 1}},       {"bytes=10-19", {206, 10, 10}},
        {"bytes=90-", {206, 90, 10}},     {"bytes=90-99999999999999999999999", {206, 90, 10}},
        {"bytes=-10", {206, 90, 10}},     {"bytes=-500", {206, 0, 100}},
        {"bytes=100-", {416, 0, 0}},      {"bytes=99999999999999999999999-", {416, 0, 0}},
        {"bytes=-0", {416, 0, 0}},        {"bytes=5-4", {200, 0, 100}},
        {"bytes=0-1,5-6", {200, 0, 100}}, {"bytes=--1", {200, 0, 100}},
        {"bytes=-", {200, 0, 100}},       {"bytes=", {200, 0, 100}},
        {"lines=1-2", {200, 0, 100}},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        struct portion got =
            conditions_apply(&(struct conditions){.range = cases[i].range}, &validators, 100);
        const struct portion *wanted = &cases[i].portion;
        if (got.status != wanted->status || got.offset != wanted->offset ||
            got.length != wanted->length)
            fail_msg("%s gave %u", cases[i].range, got.status);
    }
}

static void conditions_follow_their_precedence(UNUSED void **state)
{
    static const struct {
        struct conditions conditions;
        unsigned status;
    } cases[] = {
        {{.if_none_match = "\"old\", W/\"tag\""}, 304},
        {{.if_none_match = "*", .range = "bytes=0-1"}, 304},
        {{.if_none_match = "\"old\"", .if_modified_since = DATE}, 200},
        {{.if_modified_since = DATE}, 304},
        {{.if_modified_since = "Fri, 02 Jan 1970 00:00:00 GMT"}, 200},
        {{.if_match = "\"old\""}, 412},
        {{.if_match = "\"tag\""}, 200},
        {{.if_range = "\"tag\"", .range = "bytes=0-1"}, 206},
        {{.if_range = DATE, .range = "bytes=0-1"}, 206},
        {{.if_range = "\"old\"", .range = "bytes=0-1"}, 200},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++)
        if (conditions_apply(&cases[i].conditions, &validators, 100).status != cases[i].status)
            fail_msg("case %zu", i);
}

static void new_contents_with_an_old_date_get_a_new_tag(UNUSED void **state)
{
    struct validators before =
        validators_of(&(struct stat){.st_mtim = {10, 0}, .st_ctim = {20, 0}});
    struct validators after = validators_of(&(struct stat){.st_mtim = {10, 0}, .st_ctim = {20, 1}});
    assert_string_equal(before.last_modified, DATE);
    assert_string_not_equal(before.etag, after.etag);
}

static void dot_names_are_hidden(UNUSED void **state)
{
    assert_true(folder_allows(&(struct folder){0}, "/.well-known/./a.b"));
    assert_false(folder_allows(&(struct folder){0}, "/.well-known/.git"));
    assert_false(folder_allows(&(struct folder){0}, "/a//.env"));
    assert_true(folder_allows(&(struct folder){.serves_dotfiles = true}, "/.env"));
    assert_false(folder_allows(&(struct folder){.serves_dotfiles = true}, "/a/../b"));
}

static void the_last_extension_gives_the_type(UNUSED void **state)
{
    assert_string_equal(content_type("/a.css/b.min.JS"), "text/javascript; charset=utf-8");
    assert_string_equal(content_type("/a.css/b"), "application/octet-stream");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(ranges_stay_inside_the_file),
        cmocka_unit_test(conditions_follow_their_precedence),
        cmocka_unit_test(new_contents_with_an_old_date_get_a_new_tag),
        cmocka_unit_test(dot_names_are_hidden),
        cmocka_unit_test(the_last_extension_gives_the_type),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
