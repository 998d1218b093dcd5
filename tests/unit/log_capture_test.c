/* Real pipes and files. The loop runs only when a test says so. */
#include "daemon/io/log/log.h"
#include "daemon/io/log/pipe.h"
#include "daemon/loop/loop.h"
#include "src/os/home.h"
#include "tests/unit/log_scratch.h"

#include <sys/ioctl.h>
#include <sys/resource.h>

#define APP(...)                                                                                   \
    (&(struct app_config){                                                                         \
        .name = "a\"", .cwd = scratch, .out_file = "out", .error_file = "err", __VA_ARGS__})

struct instance {
    struct log_capture *capture;
    int out[2], error[2];
    size_t dropped;
    bool closed;
};

static void on_dropped(void *app, size_t size)
{
    ((struct instance *)app)->dropped += size;
}

static void on_closed(void *app)
{
    ((struct instance *)app)->closed = true;
}

static void set_flag(void *flag)
{
    *(bool *)flag = true;
}

static void run_until(const bool *flag)
{
    while (!*flag)
        uv_run(uv_default_loop(), UV_RUN_ONCE);
}

static void await_writes(void)
{
    bool synced = false;
    log_sync(APP()->name, set_flag, &synced);
    run_until(&synced);
}

static void flush(struct instance *app)
{
    log_capture_flush(app->capture);
    await_writes();
}

static void release(struct instance *app)
{
    static const struct log_orphan_events orphan_events = {on_dropped, on_closed};
    log_capture_flush(app->capture);
    log_capture_release(app->capture, &orphan_events, app);
}

static void begin(struct instance *app, const struct app_config *config, bool fresh)
{
    struct error error;
    *app = (struct instance){0};
    assert_int_equal(pipe2(app->out, O_CLOEXEC) | pipe2(app->error, O_CLOEXEC), 0);
    app->capture =
        log_capture_begin(config, 3, (int[]){app->out[0], app->error[0]}, fresh, app, &error);
    assert_non_null(app->capture);
}

static void end(struct instance *app)
{
    close(app->out[1]);
    close(app->error[1]);
    release(app);
    await_writes();
    assert_true(app->closed);
}

static void print(const int pipe[2], const char *text)
{
    assert_true(fd_write_all(pipe[1], text, strlen(text)));
}

static int in_pipe(const int pipe[2])
{
    int size = -1;
    ioctl(pipe[0], FIONREAD, &size);
    return size;
}

static void run_until_at_most(const int pipe[2], int size)
{
    for (int ms = 0; in_pipe(pipe) > size; ms++) {
        assert_in_range(ms, 0, 20000);
        uv_run(uv_default_loop(), UV_RUN_NOWAIT);
        usleep(1000);
    }
}

static void expect_file(const char *path, const char *expected)
{
    AUTO_BUF struct buf text = {0};
    assert_true(file_read(path, &text, SIZE_MAX));
    assert_string_equal(buf_str(&text), expected);
}

static char *repeated(char byte, size_t count)
{
    return memset(xcalloc(1, count + 1), byte, count);
}

static void an_unfinished_line_waits_in_the_pipe(UNUSED void **state)
{
    struct instance app;
    begin(&app, APP(.log_date_format = "[T]", .log_file = "both"), true);
    print(app.out, "three\npartial");
    run_until_at_most(app.out, 7);
    expect_file("out", "T: three\n");
    print(app.error, "oops\n");
    run_until_at_most(app.error, 0);
    print(app.out, "-rest\n\nlast");
    end(&app);
    expect_file("out", "T: three\nT: partial-rest\nT: \nT: last");
    expect_file("both", "T: three\nT: oops\nT: partial-rest\nT: \nT: last");
}

static void a_prompt_shows_up_and_is_continued(UNUSED void **state)
{
    struct instance app;
    begin(&app, APP(.log_date_format = "[T]"), true);
    print(app.out, "name? ");
    run_until_at_most(app.out, 0);
    expect_file("out", "T: name? ");
    print(app.out, "ok\n");
    end(&app);
    expect_file("out", "T: name? ok\n");
}

static void another_writer_starts_a_line_of_its_own(UNUSED void **state)
{
    struct instance a, b;
    begin(&a, APP(.log_date_format = "[A]"), true);
    begin(&b, APP(.log_date_format = "[B]"), true);
    print(a.out, "one");
    flush(&a);
    print(b.out, "two");
    end(&b);
    print(a.out, "three\n");
    end(&a);
    expect_file("out", "A: one\nB: two\nA: three\n");
}

static void json_is_by_line_and_valid(UNUSED void **state)
{
    struct instance app;
    begin(&app, APP(.log_type = LOG_TYPE_JSON, .log_date_format = "[\"]"), true);
    print(app.error, "\033\"é\nx\xFF");
    end(&app);
#define REST ",\"timestamp\":\"\\\"\",\"type\":\"err\",\"process_id\":3,\"app_name\":\"a\\\"\"}\n"
    expect_file("err", "{\"message\":\"\\u001b\\\"é\\n\"" REST "{\"message\":\"x\U0010FFFF\"" REST);
}

static void the_next_daemon_continues_a_line_unless_a_kill_cut_it(UNUSED void **state)
{
    AUTO_FREE char *page = repeated('x', 4096), *expected = xasprintf("%s\nagain\n", page);
    append_to("out", "name? ");
    append_to("err", page);
    struct instance app;
    begin(&app, APP(), false);
    print(app.out, "ok\n");
    print(app.error, "again\n");
    end(&app);
    expect_file("out", "name? ok\n");
    expect_file("err", expected);
}

static void half_a_json_record_is_removed(UNUSED void **state)
{
    AUTO_FREE char *cut = xasprintf("{}\n{\"message\":\"%8177s", "");
    append_to("err", cut);
    struct instance app;
    begin(&app, APP(.log_type = LOG_TYPE_JSON, .log_date_format = "[\"]"), false);
    print(app.error, "again");
    end(&app);
    expect_file("err", "{}\n{\"message\":\"again\"" REST);
}

static void output_is_kept_when_descriptors_run_out(UNUSED void **state)
{
    struct instance app;
    begin(&app, APP(), true);
    struct rlimit limit;
    getrlimit(RLIMIT_NOFILE, &limit);
    int lowest_free = dup(0);
    close(lowest_free);
    setrlimit(RLIMIT_NOFILE, &(struct rlimit){lowest_free, limit.rlim_max});
    print(app.out, "kept\n");
    flush(&app);
    setrlimit(RLIMIT_NOFILE, &limit);
    end(&app);
    expect_file("out", "kept\n");
}

static void rotation_falls_between_lines_and_keeps_the_newest(UNUSED void **state)
{
    append_to("out.1", "another tool's\n");
    struct instance app;
    begin(&app, APP(.log_max_size = 10, .log_retain = 3), true);
    append_to("out", "");
    chmod("out", 0600);
    print(app.out, "111\n222\n333\n444\na line over the limit\n55");
    flush(&app);
    print(app.out, "5555555555\n6\n");
    end(&app);
    assert_int_equal(access("out.000001", F_OK), -1);
    expect_file("out.000002", "333\n444\n");
    expect_file("out.000003", "a line over the limit\n");
    expect_file("out.000004", "555555555555\n");
    expect_file("out", "6\n");
    expect_file("out.1", "another tool's\n");
    struct stat file;
    assert_int_equal(stat("out", &file), 0);
    assert_int_equal(file.st_mode & ACCESSPERMS, 0600);
    AUTO_FREE char *archive = xasprintf("%s/out.000004.gz", scratch);
    assert_true(log_is_own_file(archive));
    assert_false(log_is_own_file(scratch));
}

static void a_linked_log_rotates_beside_its_target(UNUSED void **state)
{
    assert_int_equal(symlink("real", "out"), 0);
    struct instance app;
    begin(&app, APP(.log_max_size = 4, .log_retain = 3), true);
    print(app.out, "one\ntwo\n");
    end(&app);
    expect_file("real.000001", "one\n");
    expect_file("out", "two\n");
    AUTO_FREE char *archive = xasprintf("%s/real.000001", scratch);
    assert_true(log_is_own_file(archive));
}

static void an_endless_line_is_copied_and_rotated(UNUSED void **state)
{
    AUTO_FREE char *piece = repeated('x', 16384);
    struct instance app;
    begin(&app, APP(.log_max_size = 4096, .log_retain = 1), true);
    for (size_t size = 0; size < 3 * LOG_LINE_MAX; size += 16384) {
        print(app.out, piece);
        flush(&app);
    }
    end(&app);
    struct stat file;
    assert_int_equal(stat("out", &file), 0);
    assert_in_range(file.st_size, 1, LOG_LINE_MAX + 32768);
}

static void last_lines_prefer_stderr(UNUSED void **state)
{
    AUTO_STRLIST struct strlist lines = {0};
    struct instance app;
    begin(&app, APP(.disable_logs = true), true);
    print(app.out, "hello\n");
    log_capture_last_lines(app.capture, 2, &lines);
    print(app.error, "a\nb\nc");
    print(app.out, "more\n");
    log_capture_last_lines(app.capture, 2, &lines);
    end(&app);
    assert_int_equal(lines.count, 3);
    assert_string_equal(lines.items[0], "hello");
    assert_string_equal(lines.items[1], "b");
    assert_string_equal(lines.items[2], "c");
}

static void a_writer_that_outlives_the_instance_is_still_copied(UNUSED void **state)
{
    struct instance app;
    begin(&app, APP(), true);
    log_capture_add(app.capture, "added\n", 6);
    close(app.error[1]);
    release(&app);
    assert_false(app.closed);
    print(app.out, "late");
    close(app.out[1]);
    run_until(&app.closed);
    expect_file("out", "added\nlate");
    assert_int_equal(fcntl(app.out[0], F_GETFD), -1);
}

static void a_log_that_cannot_be_opened(UNUSED void **state)
{
    assert_int_equal(mkdir("out", 0755), 0);
    struct instance app;
    begin(&app, APP(), false);
    struct error error;
    AUTO_FREE char *path = xasprintf("%s/out", scratch);
    assert_false(log_paths_check(&(struct log_paths){.out = path}, &error));
    assert_non_null(strstr(error.text, "/out: Is a directory"));
    print(app.out, "lost\n");
    flush(&app);
    assert_int_equal(app.dropped, 5);
    assert_int_equal(rmdir("out"), 0);
    print(app.out, "kept\n");
    end(&app);
    expect_file("out", "kept\n");
}

static void bytes_stay_in_the_pipe_until_they_are_written(UNUSED void **state)
{
    struct instance app;
    begin(&app, APP(), true);
    print(app.out, "one\n");
    log_capture_flush(app.capture);
    print(app.out, "two\n");
    log_capture_flush(app.capture);
    assert_int_equal(in_pipe(app.out), 8);
    await_writes();
    assert_int_equal(in_pipe(app.out), 0);
    expect_file("out", "one\ntwo\n");
    end(&app);
}

static void an_ended_process_is_written_before_its_replacement(UNUSED void **state)
{
    struct instance old, new;
    begin(&old, APP(), true);
    print(old.out, "one\n");
    log_capture_flush(old.capture);
    print(old.out, "two");
    close(old.out[1]);
    close(old.error[1]);
    release(&old);
    begin(&new, APP(), true);
    print(new.out, "three\n");
    end(&new);
    assert_true(old.closed);
    expect_file("out", "one\ntwo\nthree\n");
}

static bool handed_over;

static void expect_handover(void *data)
{
    struct instance *app = data;
    expect_file("out", "one\n");
    assert_int_equal(in_pipe(app->out), 4);
    handed_over = true;
}

static void a_handover_ends_the_writes_under_way_and_starts_none(UNUSED void **state)
{
    AUTO_STRLIST struct strlist lines = {0};
    struct instance app;
    begin(&app, APP(), true);
    print(app.out, "one\n");
    log_capture_flush(app.capture);
    print(app.out, "two\n");
    log_prepare_handover(expect_handover, &app);
    log_capture_last_lines(app.capture, 9, &lines);
    assert_int_equal(lines.count, 2);
    run_until(&handed_over);
    run_until_at_most(app.out, 0);
    expect_file("out", "one\ntwo\n");
    end(&app);
}

int main(void)
{
    home_folder(); /* as the daemon has done before it has threads */
    log_init(&(struct log_hooks){.dropped = on_dropped}, false);
    const struct CMUnitTest tests[] = {
        SCRATCH_TEST(an_unfinished_line_waits_in_the_pipe),
        SCRATCH_TEST(a_prompt_shows_up_and_is_continued),
        SCRATCH_TEST(another_writer_starts_a_line_of_its_own),
        SCRATCH_TEST(json_is_by_line_and_valid),
        SCRATCH_TEST(the_next_daemon_continues_a_line_unless_a_kill_cut_it),
        SCRATCH_TEST(half_a_json_record_is_removed),
        SCRATCH_TEST(output_is_kept_when_descriptors_run_out),
        SCRATCH_TEST(rotation_falls_between_lines_and_keeps_the_newest),
        SCRATCH_TEST(a_linked_log_rotates_beside_its_target),
        SCRATCH_TEST(an_endless_line_is_copied_and_rotated),
        SCRATCH_TEST(last_lines_prefer_stderr),
        SCRATCH_TEST(a_writer_that_outlives_the_instance_is_still_copied),
        SCRATCH_TEST(a_log_that_cannot_be_opened),
        SCRATCH_TEST(bytes_stay_in_the_pipe_until_they_are_written),
        SCRATCH_TEST(an_ended_process_is_written_before_its_replacement),
        SCRATCH_TEST(a_handover_ends_the_writes_under_way_and_starts_none),
    };
    int failures = cmocka_run_group_tests(tests, NULL, NULL);
    uv_run(uv_default_loop(), UV_RUN_NOWAIT);
    return failures;
}
