/* The channel against a far end that the test plays, and across a change of daemon. */
#include "daemon/io/channel.h"
#include "daemon/io/send_queue.h"
#include "daemon/keeper/descriptors.h"
#include "daemon/loop/loop.h"
#include "tests/unit/unit.h"

#include <fcntl.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <unistd.h>

static struct channel *channel;
static int near, far;
static struct strlist messages;
static struct buf received;
static struct intlist descriptors_at; /* how much had been received when each came */
static json_t *journal;
static bool journal_is_behind;

static void on_message(UNUSED void *data, struct line message)
{
    strlist_add_owned(&messages, xstrndup(message.text, message.size));
}

static void on_changed(UNUSED void *data)
{
    journal_is_behind = true;
}

static void commit(void)
{
    if (!journal_is_behind)
        return;
    json_decref(journal);
    journal = channel_save(channel);
    journal_is_behind = false;
}

static const struct channel_hooks hooks = {on_message, .changed = on_changed, .commit = commit};

static int open_channel(UNUSED void **state)
{
    int ends[2];
    assert_int_equal(socketpair(AF_UNIX, SOCK_STREAM | SOCK_NONBLOCK, 0, ends), 0);
    near = ends[0];
    far = ends[1];
    channel = channel_open(near, false, &hooks, NULL);
    return 0;
}

static int close_channel(UNUSED void **state)
{
    channel_close(channel);
    close(far);
    strlist_free(&messages);
    buf_free(&received);
    intlist_free(&descriptors_at);
    json_decref(journal);
    journal = NULL;
    uv_run(uv_default_loop(), UV_RUN_NOWAIT);
    return 0;
}

static bool keep(UNUSED int fd)
{
    return true;
}

/* As after a SIGKILL: only the descriptors and the journal are left. */
static void replace_daemon(void)
{
    enum {
        COPIES = 200,
        SCANNED = 64
    };
    for (int fd = FD_FIRST_FREE; fd < SCANNED; fd++)
        dup2(fd, COPIES + fd);
    channel_close(channel);
    for (int fd = FD_FIRST_FREE; fd < SCANNED; fd++)
        if (dup2(COPIES + fd, fd) == fd)
            close(COPIES + fd);
    descriptors_take_stock();
    channel = channel_open(near, false, &hooks, NULL);
    channel_restore(channel, journal);
    descriptors_close_unclaimed(keep);
}

/* A JSON string of `size` bytes, and a newline. No stretch of it is like another. */
static char *message_of(size_t size)
{
    struct buf text = {0};
    for (int i = 0; text.length <= size; i++)
        buf_printf(&text, "%d,", i);
    text.data[0] = text.data[size - 1] = '"';
    text.data[size] = '\n';
    text.length = size;
    buf_commit(&text, 1);
    return buf_take(&text);
}

/* Lets the daemon have one turn, and the far end read once. False if there was nothing to read. */
static bool read_once(void)
{
    enum {
        SIZE = 50000
    };
    uv_run(uv_default_loop(), UV_RUN_NOWAIT);
    _Alignas(struct cmsghdr) char control[CMSG_SPACE(sizeof(int))];
    struct iovec bytes = {buf_reserve(&received, SIZE), SIZE};
    struct msghdr header = {.msg_iov = &bytes,
                            .msg_iovlen = 1,
                            .msg_control = control,
                            .msg_controllen = sizeof control};
    ssize_t size = recvmsg(far, &header, 0);
    if (size <= 0)
        return false;
    buf_commit(&received, size);
    if (header.msg_controllen > 0) {
        int fd;
        memcpy(&fd, CMSG_DATA((struct cmsghdr *)control), sizeof fd);
        close(fd);
        intlist_add(&descriptors_at, (int)received.length);
    }
    return true;
}

static void read_all(void)
{
    while (read_once())
        continue;
}

static void write_all(const char *bytes, size_t size)
{
    for (size_t done = 0; done < size; channel_catch_up(channel)) {
        ssize_t sent = send(far, bytes + done, size - done, 0);
        assert_true(sent > 0);
        done += sent;
    }
}

static void any_message_up_to_the_bound_comes_in(UNUSED void **state)
{
    AUTO_FREE char *longest = message_of(CHANNEL_MAX_MESSAGE);
    AUTO_FREE char *too_long = message_of(CHANNEL_MAX_MESSAGE + 1);
    AUTO_FREE char *far_too_long = message_of(2 * CHANNEL_MAX_MESSAGE);
    AUTO_FREE char *all = xasprintf("{\"a\":1}\n%s%s%s7\n", too_long, longest, far_too_long);
    write_all(all, strlen(all));
    assert_int_equal(messages.count, 3);
    assert_string_equal(messages.items[0], "{\"a\":1}");
    assert_memory_equal(messages.items[1], longest, CHANNEL_MAX_MESSAGE);
    assert_string_equal(messages.items[2], "7");
}

static void long_messages_and_descriptors_go_out_in_order(UNUSED void **state)
{
    AUTO_FREE char *longest = message_of(CHANNEL_MAX_MESSAGE);
    assert_true(channel_send(channel, longest, -1));
    assert_false(channel_send_now(channel, "0\n", -1));
    int fd = open("/dev/null", O_RDONLY | O_CLOEXEC);
    assert_true(channel_send(channel, "1\n", fd));
    close(fd);
    assert_true(channel_send(channel, "2\n", -1));
    read_all();
    AUTO_FREE char *expected = xasprintf("%s1\n2\n", longest);
    assert_true(strcmp(received.data, expected) == 0);
    assert_int_equal(descriptors_at.count, 1);
    assert_int_equal(descriptors_at.items[0], strlen(longest) + 2);
    assert_null(channel_save(channel));
}

static void what_does_not_fit_is_refused_whole(UNUSED void **state)
{
    AUTO_FREE char *too_long = message_of(CHANNEL_MAX_MESSAGE + 1), *line = message_of(9999);
    assert_false(channel_send(channel, too_long, -1));
    size_t accepted = 0, descriptors = 0;
    while (channel_send(channel, line, -1))
        assert_in_range(accepted += strlen(line), 0, 2 * SEND_QUEUE_MAX_BYTES);
    while (channel_send(channel, "1\n", STDERR_FILENO))
        assert_in_range(++descriptors, 0, SEND_QUEUE_MAX_DESCRIPTORS);
    read_all();
    assert_int_equal(received.length, accepted + 2 * descriptors);
    assert_int_equal(descriptors_at.count, SEND_QUEUE_MAX_DESCRIPTORS);
    assert_true(channel_send(channel, line, -1));
}

static void the_next_daemon_finishes_a_half_sent_message(UNUSED void **state)
{
    AUTO_FREE char *longest = message_of(CHANNEL_MAX_MESSAGE);
    assert_true(channel_send(channel, longest, -1));
    for (int i = 0; i < 8; i++) {
        assert_true(read_once());
        assert_true(channel_send(channel, "\"never recorded\"\n", -1));
        journal_is_behind = false;
        replace_daemon();
    }
    assert_true(channel_send(channel, "1\n", -1));
    read_all();
    AUTO_FREE char *expected = xasprintf("%s1\n", longest);
    assert_true(strcmp(received.data, expected) == 0);
}

static void the_next_daemon_finishes_a_half_received_message(UNUSED void **state)
{
    write_all("\"one ", 5);
    replace_daemon();
    write_all("two\"\n", 5);
    replace_daemon();
    write_all("3\n", 2);
    assert_int_equal(messages.count, 2);
    assert_string_equal(messages.items[0], "\"one two\"");
    assert_string_equal(messages.items[1], "3");
}

static void a_message_with_a_piece_in_doubt_is_dropped(UNUSED void **state)
{
    write_all("\"one ", 5);
    json_t *before = json_incref(journal);
    write_all("two ", 4);
    json_decref(journal);
    journal = before;
    replace_daemon();
    write_all("three\"\n4\n", 9);
    assert_int_equal(messages.count, 1);
    assert_string_equal(messages.items[0], "4");
}

static void the_queue_is_dropped_when_the_far_end_reads_no_more(UNUSED void **state)
{
    AUTO_FREE char *longest = message_of(CHANNEL_MAX_MESSAGE);
    assert_true(channel_send(channel, longest, -1));
    shutdown(far, SHUT_RD);
    read_once();
    assert_null(channel_save(channel));
    assert_false(channel_send(channel, "1\n", -1));
}

#define CHANNEL_TEST(name) cmocka_unit_test_setup_teardown(name, open_channel, close_channel)

int main(void)
{
    signal(SIGPIPE, SIG_IGN);
    descriptors_reserve();
    const struct CMUnitTest tests[] = {
        CHANNEL_TEST(any_message_up_to_the_bound_comes_in),
        CHANNEL_TEST(long_messages_and_descriptors_go_out_in_order),
        CHANNEL_TEST(what_does_not_fit_is_refused_whole),
        CHANNEL_TEST(the_next_daemon_finishes_a_half_sent_message),
        CHANNEL_TEST(the_next_daemon_finishes_a_half_received_message),
        CHANNEL_TEST(a_message_with_a_piece_in_doubt_is_dropped),
        CHANNEL_TEST(the_queue_is_dropped_when_the_far_end_reads_no_more),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
