#include "daemon/storage/list/list_file.h"
#include "tests/unit/unit.h"

#define HEADER "{\"format\":\"pm-list\",\"version\":1}\n"
#define ENV "{\"key\":\"env:0123456789abcdef\",\"variables\":{\"A\":\"b\"}}\n"
#define APP(name, script)                                                                          \
    "{\"key\":\"app:" name "\",\"spec\":{\"name\":\"" name "\",\"script\":\"" script               \
    "\",\"cwd\":\"/srv\"},\"env\":\"0123456789abcdef\",\"instances\":[[3,0,true]],\"later\":1}\n"
#define COMMIT "{}\n"

/* Version 1 as it is on users' disks: this text must always open. */
static const char version_1[] = HEADER ENV APP("web", "a.js") APP("old", "b.js")
    COMMIT APP("web", "c.js") "{\"key\":\"app:old\",\"gone\":true}\n" COMMIT;

static struct error problem;

/* As "name=script ...". */
static char *summarize(const char *bytes, size_t size)
{
    AUTO_BUF struct buf text = {0};
    struct buf summary = {0};
    buf_add(&text, bytes, size);
    json_auto_t *apps = list_file_parse(&text, &problem);
    for (size_t i = 0; i < json_array_size(apps); i++) {
        const json_t *app = json_array_get(apps, i), *spec = json_object_get(app, "spec");
        assert_string_equal(json_get_str(json_object_get(app, "env"), "A"), "b");
        buf_printf(&summary, "%s=%s ", json_get_str(spec, "name"), json_get_str(spec, "script"));
    }
    return buf_take(&summary);
}

static void the_last_record_wins(UNUSED void **state)
{
    AUTO_FREE char *apps = summarize(version_1, strlen(version_1));
    assert_string_equal(apps, "web=c.js ");
    assert_string_equal(problem.text, "");
}

static void a_change_cut_at_any_byte_leaves_the_state_before_it(UNUSED void **state)
{
    size_t first = strstr(version_1, "\n" COMMIT) + strlen("\n" COMMIT) - version_1;
    for (size_t size = first + 1; size < strlen(version_1); size++) {
        AUTO_FREE char *apps = summarize(version_1, size);
        assert_string_equal(apps, "web=a.js old=b.js ");
        assert_string_not_equal(problem.text, "");
    }
}

static void a_damaged_line_costs_only_its_own_app(UNUSED void **state)
{
    static const char text[] =
        HEADER ENV "{\"key\":\"app:lost\",\"sp\0\0\0\n" APP("web", "a.js") COMMIT;
    AUTO_FREE char *apps = summarize(text, sizeof text - 1);
    assert_string_equal(apps, "web=a.js ");
    assert_non_null(strstr(problem.text, "damaged"));
}

static void a_later_version_is_not_guessed_at(UNUSED void **state)
{
    static const char text[] =
        "{\"format\":\"pm-list\",\"version\":2}\n" ENV APP("web", "a") COMMIT;
    AUTO_FREE char *apps = summarize(text, sizeof text - 1);
    assert_string_equal(apps, "");
    assert_non_null(strstr(problem.text, "version 2"));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_last_record_wins),
        cmocka_unit_test(a_change_cut_at_any_byte_leaves_the_state_before_it),
        cmocka_unit_test(a_damaged_line_costs_only_its_own_app),
        cmocka_unit_test(a_later_version_is_not_guessed_at),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
