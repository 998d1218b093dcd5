#include "daemon/io/channel.h"

#include "daemon/io/send_queue.h"
#include "daemon/loop/loop.h"
#include "src/os/clock.h"

#include <errno.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <unistd.h>

#define READ_SIZE 32768
#define CATCH_UP_READS 16
/* How long one channel's messages may keep the loop in each of its turns. */
#define TURN_US 250
#define PONG_MAX 256

struct channel {
    int fd;
    bool preloaded;
    bool skipping;           /* the rest of a message that is dropped */
    struct poller *poller;   /* NULL once the far end has closed */
    struct spool unfinished; /* the start of a message that comes in pieces */
    struct send_queue queue;
    int64_t asked_at_us;
    int64_t lag_us;
    const struct channel_hooks *hooks;
    void *data;
};

/* NULL unless `line` answers the open ping. */
static json_t *read_answer(const struct channel *channel, struct line line)
{
    const char *opening =
        channel->preloaded ? "{\"cmd\":\"NODE_PM\",\"pong\"" : "{\"cmd\":\"NODE_HANDLE_NACK\"";
    if (channel->asked_at_us == 0 || line.size > PONG_MAX || !line_starts_with(line, opening))
        return NULL;
    struct error ignored;
    json_auto_t *answer = json_read(line.text, line.size, &ignored);
    /* The preload echoes the time, which tells its answer from one meant for the last daemon. */
    bool current = !channel->preloaded || json_get_int(answer, "pong", 0) == channel->asked_at_us;
    return current ? json_incref(answer) : NULL;
}

static void deliver(struct channel *channel, struct line line)
{
    json_auto_t *answer = read_answer(channel, line);
    if (answer) {
        channel->lag_us = clock_steady_us() - channel->asked_at_us;
        channel->asked_at_us = 0;
        channel->hooks->answered(channel->data, answer);
        return;
    }
    /*
     * The kernel closes a descriptor that comes, but Node sends nothing more until it is told. The
     * agent tells it by itself.
     */
    if (line_starts_with(line, "{\"cmd\":\"NODE_HANDLE\"") &&
        !line_starts_with(line, CHANNEL_AGENT_SOCKET))
        channel_send(channel, "{\"cmd\":\"NODE_HANDLE_ACK\"}\n", -1);
    channel->hooks->message(channel->data, line);
}

static void consume(const struct channel *channel, char *scratch, size_t size)
{
    /* A read stops short at an attached descriptor. */
    for (ssize_t left = (ssize_t)size, got = 1; left > 0 && got > 0; left -= got)
        got = recv(channel->fd, scratch, left, MSG_DONTWAIT);
}

/* It is recorded after it is consumed, so that channel_restore() can tell when that is in doubt. */
static void take_piece(struct channel *channel, char *bytes, size_t size)
{
    channel->skipping = channel->skipping ||
                        channel->unfinished.size + size > CHANNEL_MAX_MESSAGE ||
                        !spool_add(&channel->unfinished, bytes, size);
    if (channel->skipping)
        spool_clear(&channel->unfinished);
    consume(channel, bytes, size);
    if (!channel->skipping) {
        channel->hooks->changed(channel->data);
        channel->hooks->commit();
    }
}

/* Takes at least one. The others stay in the socket once the steady time is past `until_us`. */
static void take_lines(struct channel *channel, char *bytes, size_t size, int64_t until_us)
{
    AUTO_LINE_READER struct line_reader reader = {0};
    spool_read(&channel->unfinished, &reader.input);
    size_t consumed_before = reader.input.length;
    line_reader_add(&reader, bytes, size);
    for (struct line line; line_reader_next(&reader, &line);) {
        if (!channel->skipping && line.size <= CHANNEL_MAX_MESSAGE)
            deliver(channel, line);
        channel->skipping = false;
        if (clock_steady_us() > until_us)
            break;
    }
    channel->hooks->commit();
    spool_clear(&channel->unfinished);
    consume(channel, bytes, reader.taken - consumed_before);
}

static void shut(struct channel *channel)
{
    poller_cancel(&channel->poller);
    spool_clear(&channel->unfinished);
    send_queue_clear(&channel->queue);
    channel->asked_at_us = 0;
}

static bool read_some(struct channel *channel, int64_t until_us)
{
    char bytes[READ_SIZE];
    ssize_t size = recv(channel->fd, bytes, sizeof bytes, MSG_PEEK | MSG_DONTWAIT);
    /* A reset only says that the far end left our messages unread. Its own may still be here. */
    if (size < 0 && (errno == EAGAIN || errno == ECONNRESET))
        return errno == ECONNRESET;
    if (size <= 0) {
        shut(channel);
        channel->hooks->ended(channel->data);
    } else if (memchr(bytes, '\n', size)) {
        take_lines(channel, bytes, size, until_us);
    } else {
        take_piece(channel, bytes, size);
    }
    return size > 0;
}

static void update_poller(struct channel *channel);

static void on_ready(void *data, int events)
{
    struct channel *channel = data;
    if (events & UV_WRITABLE) {
        /* No byte may be sent of a message whose rest the next daemon would not know of. */
        channel->hooks->commit();
        send_queue_flush(&channel->queue, channel->fd);
        update_poller(channel);
    }
    if (events & UV_READABLE)
        read_some(channel, clock_steady_us() + TURN_US);
}

static void update_poller(struct channel *channel)
{
    int events = UV_READABLE | (send_queue_is_empty(&channel->queue) ? 0 : UV_WRITABLE);
    poller_set(&channel->poller, channel->fd, events, on_ready, channel);
}

struct channel *channel_open(int fd, bool preloaded, const struct channel_hooks *hooks, void *data)
{
    struct channel *channel = xmalloc(sizeof *channel);
    *channel = (struct channel){
        .fd = fd, .preloaded = preloaded, .lag_us = -1, .hooks = hooks, .data = data};
    update_poller(channel);
    return channel;
}

void channel_set_preloaded(struct channel *channel)
{
    if (!channel->preloaded)
        channel->asked_at_us = 0;
    channel->preloaded = true;
}

void channel_catch_up(struct channel *channel)
{
    for (int reads = 0; reads < CATCH_UP_READS && channel->poller; reads++)
        if (!read_some(channel, INT64_MAX))
            return;
}

/* The message is still in the socket, and a read goes no further than the first descriptor. */
int channel_copy_descriptor(const struct channel *channel)
{
    int fd = -1;
    char bytes[READ_SIZE];
    _Alignas(struct cmsghdr) char control[CMSG_SPACE(sizeof fd)];
    struct msghdr message = {.msg_iov = &(struct iovec){bytes, sizeof bytes},
                             .msg_iovlen = 1,
                             .msg_control = control,
                             .msg_controllen = CMSG_LEN(sizeof fd)};
    if (recvmsg(channel->fd, &message, MSG_PEEK | MSG_DONTWAIT | MSG_CMSG_CLOEXEC) < 0)
        return -1;
    const struct cmsghdr *header = CMSG_FIRSTHDR(&message);
    if (header && header->cmsg_type == SCM_RIGHTS && header->cmsg_len == CMSG_LEN(sizeof fd))
        memcpy(&fd, CMSG_DATA(header), sizeof fd);
    return fd;
}

void channel_close(struct channel *channel)
{
    shut(channel);
    close(channel->fd);
    free(channel);
}

bool channel_send_now(struct channel *channel, const char *line, int fd)
{
    return channel->poller && send_queue_bypass(&channel->queue, channel->fd, line, fd);
}

bool channel_send(struct channel *channel, const char *line, int fd)
{
    errno = 0;
    if (channel_send_now(channel, line, fd))
        return true;
    if (!channel->poller || errno == EPIPE || strlen(line) > CHANNEL_MAX_MESSAGE + 1 ||
        !send_queue_add(&channel->queue, line, fd))
        return false;
    channel->hooks->changed(channel->data);
    update_poller(channel);
    return true;
}

bool channel_send_json(struct channel *channel, const json_t *message, int fd)
{
    AUTO_BUF struct buf line = {0};
    json_write(&line, message);
    buf_add_char(&line, '\n');
    return channel_send(channel, line.data, fd);
}

void channel_ping(struct channel *channel)
{
    if (channel->asked_at_us != 0)
        return;
    /*
     * Node itself refuses an empty NODE_HANDLE, unseen by the app. But that could be given the
     * descriptor of the message after it, so workers are asked through the preload.
     */
    char line[64] = "{\"cmd\":\"NODE_HANDLE\"}\n";
    int64_t now = clock_steady_us();
    if (channel->preloaded)
        snprintf(line, sizeof line, "{\"cmd\":\"NODE_PM\",\"ping\":%" PRId64 "}\n", now);
    if (channel_send(channel, line, -1))
        channel->asked_at_us = now;
}

int64_t channel_unanswered_us(const struct channel *channel)
{
    return channel->asked_at_us ? clock_steady_us() - channel->asked_at_us : -1;
}

int64_t channel_lag_us(const struct channel *channel)
{
    return channel->lag_us;
}

json_t *channel_save(const struct channel *channel)
{
    if (channel->unfinished.size == 0 && channel->queue.spool.size == 0)
        return NULL;
    return json_pack("{s:o*,s:o*}", "unfinished", spool_save(&channel->unfinished), "queue",
                     spool_save(&channel->queue.spool));
}

void channel_restore(struct channel *channel, const json_t *saved)
{
    channel->skipping = !spool_restore(&channel->unfinished, json_object_get(saved, "unfinished"));
    if (channel->skipping)
        spool_clear(&channel->unfinished);
    spool_restore(&channel->queue.spool, json_object_get(saved, "queue"));
    update_poller(channel);
}
