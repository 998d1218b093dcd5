#include "cli/logs/reader.h"
#include "tests/unit/log_scratch.h"

static struct buf seen;

static void on_line(UNUSED struct log_reader *reader, const char *line, size_t size)
{
    buf_add(&seen, line, size);
}

static void expect_new(struct log_reader *reader, const char *expected)
{
    while (log_reader_step(reader, false) != LOG_CAUGHT_UP)
        continue;
    assert_string_equal(buf_str(&seen), expected);
    buf_free(&seen);
}

static void rotate_to(const char *archive, const char *text)
{
    assert_int_equal(rename("log", archive), 0);
    append_to("log", text);
}

static void follows_through_rotations_that_it_slept_through(UNUSED void **state)
{
    struct log_reader reader = {.path = "log", .fd = -1, .on_line = on_line};
    expect_new(&reader, "");
    append_to("log.000001", "0\n");
    append_to("log", "1\n2");
    expect_new(&reader, "1\n");
    append_to("log", "\n");
    rotate_to("log.000002", "3\n");
    rotate_to("log.000003", "4\n");
    rotate_to("log.000004", "5\n");
    expect_new(&reader, "2\n3\n4\n5\n");
    assert_false(reader.fell_behind);
    rotate_to("log.000005", "6\n");
    rotate_to("log.000006.gz", "7\n");
    expect_new(&reader, "7\n");
    assert_true(reader.fell_behind);
    close(reader.fd);
}

static void follows_through_logrotate_and_flush(UNUSED void **state)
{
    struct log_reader reader = {.path = "log", .fd = -1, .on_line = on_line};
    append_to("log", "1\n");
    expect_new(&reader, "1\n");
    rotate_to("log.1", "");
    expect_new(&reader, "");
    append_to("log.1", "2\n");
    append_to("log", "three\n");
    expect_new(&reader, "2\nthree\n");
    assert_int_equal(truncate("log", 0), 0);
    append_to("log", "4\n");
    expect_new(&reader, "4\n");
    close(reader.fd);
}

static bool is_odd(UNUSED const void *context, UNUSED const char *line, size_t size)
{
    return size % 2;
}

/* Against a plain scan, on lines from empty to several windows long. */
static void tail_finds_the_last_lines(UNUSED void **state)
{
    unsigned seed = 1;
    off_t starts[200], odd_starts[200], end = 0;
    int64_t odd = 0;
    AUTO_CLOSE int fd = open("log", O_RDWR | O_CREAT | O_CLOEXEC, 0644);
    for (int64_t count = 1; count <= (int64_t)COUNT_OF(starts); count++) {
        int length = rand_r(&seed) % (1 << rand_r(&seed) % 17);
        starts[count - 1] = end;
        if (length % 2)
            odd_starts[odd++] = end;
        end += dprintf(fd, "%*s\n", length, "");
        int64_t wanted = 1 + rand_r(&seed) % 20;
        off_t expected = starts[count > wanted ? count - wanted : 0];
        assert_int_equal(tail_offset(fd, end, wanted, &(struct line_filter){0}), expected);
        if (length > 0)
            assert_int_equal(tail_offset(fd, end - 1, wanted, &(struct line_filter){0}), expected);
        assert_int_equal(tail_offset(fd, end, wanted, &(struct line_filter){.accepts = is_odd}),
                         odd ? odd_starts[odd > wanted ? odd - wanted : 0] : end);
    }
    assert_int_equal(tail_offset(fd, end, 0, &(struct line_filter){0}), end);
}

static void tail_of_an_endless_line_is_bounded(UNUSED void **state)
{
    const off_t size = (off_t)1 << 33;
    AUTO_CLOSE int fd = open("log", O_RDWR | O_CREAT | O_CLOEXEC, 0644);
    assert_int_equal(ftruncate(fd, size), 0);
    assert_int_equal(tail_offset(fd, size, 2, &(struct line_filter){0}), size - 2 * TAIL_LINE_MAX);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        SCRATCH_TEST(follows_through_rotations_that_it_slept_through),
        SCRATCH_TEST(follows_through_logrotate_and_flush),
        SCRATCH_TEST(tail_finds_the_last_lines),
        SCRATCH_TEST(tail_of_an_endless_line_is_bounded),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
