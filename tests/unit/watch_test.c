/* Real inotify on a scratch folder. The watch is idle when the loop has nothing left to wait for.
 */
#include "daemon/io/watch/watch.h"
#include "daemon/loop/loop.h"
#include "src/base/text.h"
#include "src/os/file.h"
#include "src/os/path.h"
#include "tests/unit/unit.h"

#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static struct {
    char *scratch;
    char *cwd;
    struct watch *watch;
    int reports;
    char *path;
    json_t *saved; /* as the journal would have it */
} test;

static void shell(const char *command)
{
    assert_int_equal(system(command), 0); /* NOLINT(cert-env33-c): fixed commands */
}

static void on_changed(UNUSED void *data, const char *path)
{
    test.reports++;
    free(test.path);
    test.path = xstrdup(path);
}

static void on_trouble(UNUSED void *data, const char *text)
{
    fail_msg("%s", text);
}

static void on_progress(UNUSED void *data)
{
    json_decref(test.saved);
    test.saved = watch_save(test.watch);
}

static bool is_own_file(const char *path)
{
    return text_ends_with(path, "/logs/own.log");
}

static struct watch *start(const char *watched, const char *ignored, const json_t *saved)
{
    static const struct watch_hooks hooks = {on_changed, on_trouble, on_progress, is_own_file};
    json_auto_t *watch = json_pack("[s]", watched);
    json_auto_t *ignore_watch = ignored ? json_pack("[s]", ignored) : NULL;
    struct app_config config = {.cwd = test.cwd, .watch = watch, .ignore_watch = ignore_watch};
    return watch_start(&config, saved, &hooks, NULL);
}

static void unreference_polls(uv_handle_t *handle, UNUSED void *data)
{
    if (handle->type == UV_POLL)
        uv_unref(handle);
}

static void reference_polls(uv_handle_t *handle, UNUSED void *data)
{
    if (handle->type == UV_POLL)
        uv_ref(handle);
}

/* Runs the loop until events are read and timers have fired. Returns how many reports came. */
static int settle(void)
{
    uv_loop_t *loop = uv_default_loop();
    test.reports = 0;
    for (int round = 0; round < 2; round++) {
        uv_walk(loop, reference_polls, NULL);
        for (int i = 0; i < 1000; i++)
            uv_run(loop, UV_RUN_NOWAIT);
        for (uv_walk(loop, unreference_polls, NULL); uv_loop_alive(loop);
             uv_walk(loop, unreference_polls, NULL))
            uv_run(loop, UV_RUN_ONCE);
    }
    return test.reports;
}

static void begin(const char *watched, const char *ignored)
{
    test.watch = start(watched, ignored, NULL);
    assert_int_equal(settle(), 0);
}

static void expect_quiet(const char *command)
{
    shell(command);
    if (settle() != 0)
        fail_msg("%s: reported %s", command, test.path);
}

static void expect_change(const char *command, const char *path)
{
    shell(command);
    if (settle() != 1)
        fail_msg("%s: %d reports", command, test.reports);
    AUTO_FREE char *expected = path_join(test.cwd, path);
    assert_string_equal(test.path, expected);
}

static int set_up(UNUSED void **state)
{
    test.scratch = path_join(getenv("TMPDIR") ? getenv("TMPDIR") : "/tmp", "pm-watch-XXXXXX");
    assert_non_null(mkdtemp(test.scratch));
    test.cwd = path_join(test.scratch, "app");
    assert_true(folder_create(test.cwd, 0700));
    return chdir(test.cwd);
}

static int tear_down(UNUSED void **state)
{
    watch_stop(test.watch);
    uv_run(uv_default_loop(), UV_RUN_DEFAULT);
    setenv("SCRATCH", test.scratch, 1);
    shell("rm -rf \"$SCRATCH\"");
    free(test.scratch);
    free(test.cwd);
    json_decref(test.saved);
    test.saved = NULL;
    return chdir("/");
}

static void a_burst_is_one_report(UNUSED void **state)
{
    shell("mkdir -p a/b && echo >a/b/x.js");
    begin(".", NULL);
    expect_change("echo >>a/b/x.js && echo >y.js && rm y.js", "a/b/x.js");
    expect_change("touch a/b/x.js", "a/b/x.js");
    expect_change("echo >a/b/.tmp && mv a/b/.tmp a/b/x.js", "a/b/x.js");
    expect_change("rm a/b/x.js", "a/b/x.js");
}

static void what_is_no_change_stays_quiet(UNUSED void **state)
{
    shell("touch -d 2020-01-01 x.js");
    begin(".", NULL);
    expect_quiet("cat x.js && chmod +x x.js && : >>x.js && echo >.env && echo >x.js~ && "
                 "mkdir -p logs node_modules/a && echo >logs/own.log && echo >node_modules/a/b");
    expect_quiet("echo >>logs/own.log && echo >../neighbour");
}

static void new_and_moved_folders_are_followed(UNUSED void **state)
{
    begin(".", NULL);
    expect_change("mkdir -p a/b/c && echo >a/b/c/x", "a/b/c/x");
    expect_change("mv a z", "a");
    expect_change("echo >>z/b/c/x", "z/b/c/x");
    expect_change("mv z ../away", "z");
    expect_quiet("echo >>../away/b/c/x");
    expect_change("mv ../away back", "back");
    expect_change("echo >>back/b/c/x", "back/b/c/x");
}

static void a_glob_root_may_be_missing_or_replaced(UNUSED void **state)
{
    begin("build/dist/**/*.js", NULL);
    expect_change("mkdir -p build/dist/a", "build");
    expect_quiet("echo >build/dist/a/x.css && echo >build/x.js");
    expect_change("rm -r build/dist/a/x.css build/dist && mkdir build/dist", "build/dist");
    expect_change("echo >build/dist/x.js", "build/dist/x.js");
}

static void one_file_outlasts_rename_saves(UNUSED void **state)
{
    shell("echo >.env");
    begin(".env", NULL);
    expect_quiet("echo >other");
    expect_change("echo >new && mv new .env", ".env");
    expect_change("echo >>.env", ".env");
}

static void links_are_followed_and_loops_end(UNUSED void **state)
{
    shell("mkdir a b ../lib ../logs && echo >../file && ln -s ../b a/b && ln -s ../a b/a && "
          "ln -s .. up && ln -s self self && ln -s ../lib ../file . && ln -s ../logs output");
    begin(".", NULL);
    expect_change("echo >../lib/x", "lib/x");
    expect_change("echo >>../file", "file");
    expect_quiet("echo >../neighbour && echo >../logs/own.log");
}

static void a_switched_link_above_the_root_is_followed(UNUSED void **state)
{
    shell("mkdir -p 1/src 2/src && ln -s 1 current");
    begin("current/src", NULL);
    expect_change("ln -s 2 next && mv -T next current", "current");
    expect_quiet("echo >1/src/x");
    expect_change("echo >2/src/x", "current/src/x");
}

static void apps_share_folders(UNUSED void **state)
{
    begin(".", NULL);
    struct watch *other = start(".", "*.css", NULL);
    shell("echo >x.js");
    assert_int_equal(settle(), 2);
    expect_change("echo >x.css", "x.css");
    watch_stop(other);
    expect_change("echo >x.js", "x.js");
}

/* Writes to two ignored files in turn, which the kernel cannot merge into one event. */
static void overflow_the_queue(void)
{
    AUTO_BUF struct buf limit = {0};
    assert_true(file_read("/proc/sys/fs/inotify/max_queued_events", &limit, 64));
    AUTO_CLOSE int one = open(".one", O_WRONLY | O_CREAT | O_CLOEXEC, 0600);
    AUTO_CLOSE int two = open(".two", O_WRONLY | O_CREAT | O_CLOEXEC, 0600);
    for (long i = strtol(limit.data, NULL, 10); i >= 0; i--)
        assert_int_equal(pwrite(i % 2 ? one : two, "x", 1, 0), 1);
}

static void lost_events_are_made_up_for(UNUSED void **state)
{
    begin(".", NULL);
    expect_change("echo >x.js && echo >y.js", "x.js");
    expect_quiet("echo >.later");
    overflow_the_queue();
    expect_quiet("true");
    overflow_the_queue();
    expect_change("rm y.js", ".");
    overflow_the_queue();
    expect_change("echo >>x.js", "x.js");
}

static void a_change_before_the_first_walk_counts(UNUSED void **state)
{
    shell("mkdir -p a/b && echo >a/b/x.js");
    test.watch = start(".", NULL, NULL);
    assert_true(watch_is_starting(test.watch));
    expect_change("sleep 0.02 && echo >>a/b/x.js", "a/b/x.js");
    assert_false(watch_is_starting(test.watch));
}

/* Ends the watch, runs `command`, and goes on from what was last saved. */
static void take_over(const char *command)
{
    watch_stop(test.watch);
    uv_run(uv_default_loop(), UV_RUN_DEFAULT);
    shell(command);
    test.watch = start(".", NULL, test.saved);
}

static void the_next_watch_makes_up_for_the_gap(UNUSED void **state)
{
    shell("mkdir a && echo >a/x.js && echo >a/y.js");
    begin(".", NULL);
    take_over("echo >>a/x.js");
    expect_change("true", "a/x.js");
    take_over("rm a/y.js");
    expect_change("true", "a");
}

static void the_next_watch_repeats_nothing(UNUSED void **state)
{
    shell("mkdir logs && touch -d 2020-01-01 x.js");
    begin(".", NULL);
    expect_change("echo >y.js", "y.js");
    expect_quiet("chmod +x x.js");
    take_over("echo >.hidden && echo >logs/own.log && mkdir empty");
    expect_quiet("true");
}

#define WATCH_TEST(name) cmocka_unit_test_setup_teardown(name, set_up, tear_down)

int main(void)
{
    const struct CMUnitTest tests[] = {
        WATCH_TEST(a_burst_is_one_report),
        WATCH_TEST(what_is_no_change_stays_quiet),
        WATCH_TEST(new_and_moved_folders_are_followed),
        WATCH_TEST(a_glob_root_may_be_missing_or_replaced),
        WATCH_TEST(one_file_outlasts_rename_saves),
        WATCH_TEST(links_are_followed_and_loops_end),
        WATCH_TEST(a_switched_link_above_the_root_is_followed),
        WATCH_TEST(apps_share_folders),
        WATCH_TEST(lost_events_are_made_up_for),
        WATCH_TEST(a_change_before_the_first_walk_counts),
        WATCH_TEST(the_next_watch_makes_up_for_the_gap),
        WATCH_TEST(the_next_watch_repeats_nothing),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
