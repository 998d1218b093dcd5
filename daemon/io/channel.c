#include "daemon/io/channel.h"

#include "daemon/loop/loop.h"
#include "src/base/text.h"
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

struct channel {
    int fd;
    bool preloaded;
    bool overlong;         /* dropping the rest of a line */
    struct poller *poller; /* NULL once the far end has closed */
    struct buf partial;
    int64_t asked_at_us;
    int64_t lag_us;
    const struct channel_hooks *hooks;
    void *data;
};

bool channel_line_matters(const char *line, size_t size)
{
    static const char *const openings[] = {
        "{\"cmd\":\"NODE_",
        "\"ready\"",
        "{\"drained\"",
        "{\"topic\":\"log4js:",
    };
    for (size_t i = 0; i < COUNT_OF(openings); i++)
        if (size >= strlen(openings[i]) && memcmp(line, openings[i], strlen(openings[i])) == 0)
            return true;
    return false;
}

static bool answers_probe(const struct channel *channel, const json_t *message)
{
    if (channel->asked_at_us == 0)
        return false;
    /* The preload echoes the time, which tells its answer from one meant for the last daemon. */
    return channel->preloaded ? json_get_int(message, "pong", 0) == channel->asked_at_us
                              : text_equal(json_get_str(message, "cmd"), "NODE_HANDLE_NACK");
}

static void deliver(struct channel *channel, const char *line, size_t size)
{
    struct error ignored;
    json_auto_t *message =
        channel_line_matters(line, size) ? json_read(line, size, &ignored) : NULL;
    if (!message)
        return;
    if (answers_probe(channel, message)) {
        channel->lag_us = clock_steady_us() - channel->asked_at_us;
        channel->asked_at_us = 0;
        channel->hooks->answered(channel->data, message);
    } else if (text_equal(json_get_str(message, "cmd"), "NODE_HANDLE")) {
        /* pm has no use for an app's descriptor, but the app sends nothing more until it hears. */
        channel_send(channel, "{\"cmd\":\"NODE_HANDLE_ACK\"}\n", -1);
    } else {
        channel->hooks->message(channel->data, message);
    }
}

static void keep_partial(struct channel *channel, const char *bytes, size_t size)
{
    channel->overlong |= channel->partial.length + size > CHANNEL_MAX_MESSAGE;
    if (channel->overlong)
        buf_free(&channel->partial);
    else
        buf_add(&channel->partial, bytes, size);
}

static void finish_line(struct channel *channel, const char *bytes, size_t size)
{
    if (channel->partial.length == 0 && !channel->overlong) {
        deliver(channel, bytes, size);
        return;
    }
    keep_partial(channel, bytes, size);
    deliver(channel, buf_str(&channel->partial), channel->partial.length);
    buf_free(&channel->partial);
    channel->overlong = false;
}

static bool read_some(struct channel *channel)
{
    char bytes[READ_SIZE];
    ssize_t size = recv(channel->fd, bytes, sizeof bytes, MSG_PEEK | MSG_DONTWAIT);
    /* A reset only says that the far end left our messages unread. Its own may still be here. */
    if (size < 0 && (errno == EAGAIN || errno == ECONNRESET))
        return errno == ECONNRESET;
    if (size <= 0) {
        poller_cancel(&channel->poller);
        channel->asked_at_us = 0;
        channel->hooks->ended(channel->data);
        return false;
    }
    const char *at = bytes, *end = bytes + size;
    for (const char *newline; (newline = memchr(at, '\n', end - at)); at = newline + 1)
        finish_line(channel, at, newline - at);
    if (at == bytes) {
        keep_partial(channel, bytes, size);
        at = end;
    }
    channel->hooks->consuming();
    /* A read stops short at an attached descriptor. */
    for (ssize_t left = at - bytes; left > 0 && size > 0; left -= size)
        size = recv(channel->fd, bytes, left, MSG_DONTWAIT);
    return true;
}

static void on_readable(void *channel, UNUSED int events)
{
    read_some(channel);
}

struct channel *channel_open(int fd, bool preloaded, const struct channel_hooks *hooks, void *data)
{
    struct channel *channel = xmalloc(sizeof *channel);
    *channel = (struct channel){
        .fd = fd, .preloaded = preloaded, .lag_us = -1, .hooks = hooks, .data = data};
    poller_set(&channel->poller, fd, UV_READABLE, on_readable, channel);
    return channel;
}

void channel_catch_up(struct channel *channel)
{
    for (int reads = 0; reads < CATCH_UP_READS && channel->poller; reads++)
        if (!read_some(channel))
            return;
}

void channel_close(struct channel *channel)
{
    poller_cancel(&channel->poller);
    close(channel->fd);
    buf_free(&channel->partial);
    free(channel);
}

bool channel_send(struct channel *channel, const char *line, int fd)
{
    _Alignas(struct cmsghdr) char control[CMSG_SPACE(sizeof fd)] = {0};
    struct iovec bytes = {(void *)line, strlen(line)};
    struct msghdr message = {.msg_iov = &bytes, .msg_iovlen = 1};
    if (fd >= 0) {
        message.msg_control = control;
        message.msg_controllen = sizeof control;
        struct cmsghdr *header = CMSG_FIRSTHDR(&message);
        *header = (struct cmsghdr){CMSG_LEN(sizeof fd), SOL_SOCKET, SCM_RIGHTS};
        memcpy(CMSG_DATA(header), &fd, sizeof fd);
    }
    /* The kernel takes a message as short as pm's whole, or not at all. */
    return channel->poller &&
           sendmsg(channel->fd, &message, MSG_DONTWAIT | MSG_NOSIGNAL) == (ssize_t)bytes.iov_len;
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

json_t *channel_save(UNUSED const struct channel *channel)
{
    return NULL;
}

void channel_restore(UNUSED struct channel *channel, UNUSED const json_t *saved)
{
}
