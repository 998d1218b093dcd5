#include "daemon/control/client.h"

#include "daemon/control/call.h"
#include "daemon/keeper/descriptors.h"
#include "daemon/loop/loop.h"
#include "daemon/loop/memory.h"
#include "src/base/line_reader.h"
#include "src/os/clock.h"
#include "src/os/file.h"

#include <errno.h>
#include <poll.h>
#include <stdlib.h>
#include <sys/socket.h>
#include <unistd.h>
#include <utlist.h>

#define READ_SIZE 65536
/* Past either of these, a client's further requests wait in its socket. */
#define CALLS_MAX 32
#define BEHIND_BYTES ((size_t)1024 * 1024)
/* For what all clients together have left unfinished or unread. */
#define BUFFERED_MAX ((size_t)64 * 1024 * 1024)
#define READING_MS 1000

struct client {
    int fd;
    int holds;
    bool sent_all;
    bool scheduled; /* for sliced work, which holds it */
    struct poller *poller;
    struct line_reader requests;
    struct buf output;
    size_t output_sent;
    int64_t read_at; /* when it last took some of its output */
    size_t counted;  /* its share of `buffered` */
    struct client *prev, *next;
};

/* The one that was active longest ago comes first. */
static struct client *clients;
static int client_count;
static size_t buffered;

static void update(struct client *client);

int client_fd(const struct client *client)
{
    return client->fd;
}

bool client_is_behind(const struct client *client)
{
    return client->output.length - client->output_sent > BEHIND_BYTES;
}

void client_hold(struct client *client)
{
    client->holds++;
}

void client_release(struct client *client)
{
    client->holds--;
    if (client->fd >= 0)
        update(client);
    else if (client->holds == 0)
        free(client);
}

void client_disconnect(struct client *client)
{
    if (client->fd < 0)
        return;
    poller_cancel(&client->poller);
    fd_close(&client->fd);
    line_reader_free(&client->requests);
    buf_free(&client->output);
    client->output_sent = 0;
    buffered -= client->counted;
    DL_DELETE(clients, client);
    client_count--;
    client->holds++;
    calls_abandon(client);
    if (--client->holds == 0)
        free(client);
    memory_trim_soon();
}

static void flush(struct client *client)
{
    struct buf *output = &client->output;
    for (ssize_t size = 0; size >= 0 && client->output_sent < output->length;) {
        size = send(client->fd, output->data + client->output_sent,
                    output->length - client->output_sent, MSG_NOSIGNAL);
        if (size < 0 && errno == EAGAIN)
            return;
        client->output_sent += size;
        client->read_at = clock_steady_ms();
    }
    buf_free(output);
    client->output_sent = 0;
}

void client_send(struct client *client, struct buf *line)
{
    AUTO_BUF struct buf taken = *line;
    *line = (struct buf){0};
    if (client->fd < 0)
        return;
    buf_add_char(&taken, '\n');
    if (client->output.length == 0) {
        client->output = taken;
        taken = (struct buf){0};
    } else {
        if (client->output_sent > client->output.length / 2 && !client_is_behind(client)) {
            buf_consume(&client->output, client->output_sent);
            client->output_sent = 0;
        }
        buf_add(&client->output, taken.data, taken.length);
    }
    /* While requests are being served, their replies go out together. */
    if (!client->scheduled)
        flush(client);
    update(client);
}

static bool can_take_requests(const struct client *client)
{
    return client->fd >= 0 && client->holds < CALLS_MAX && !client_is_behind(client);
}

static bool has_work(const struct client *client)
{
    return can_take_requests(client) && line_reader_has_unscanned(&client->requests);
}

static void refuse_long_line(struct client *client)
{
    AUTO_BUF struct buf line = {0};
    rpc_write_error(&line, json_null(), RPC_TOO_LARGE, "the request is over the limit of 8 MiB",
                    NULL);
    client_send(client, &line);
    flush(client);
    client_disconnect(client);
}

static void serve_next_line(struct client *client)
{
    struct line line;
    bool whole = line_reader_next(&client->requests, &line);
    if (line.size > PROTOCOL_MAX_REQUEST)
        refuse_long_line(client);
    else if (whole)
        rpc_serve_line(client, line.text, line.size);
}

static bool serve(void *data)
{
    struct client *client = data;
    while (has_work(client)) {
        serve_next_line(client);
        if (loop_slice_is_over())
            break;
    }
    if (client->fd >= 0)
        flush(client);
    if (has_work(client))
        return false;
    line_reader_trim(&client->requests);
    client->scheduled = false;
    client_release(client);
    return true;
}

static void receive(struct client *client)
{
    char bytes[READ_SIZE];
    ssize_t size = recv(client->fd, bytes, sizeof bytes, 0);
    if (size > 0) {
        line_reader_add(&client->requests, bytes, size);
    } else if (size == 0 || errno != EAGAIN) {
        client->sent_all = true;
        /* The last line needs no newline. */
        if (client->requests.input.length > 0)
            line_reader_add(&client->requests, "\n", 1);
    }
}

static bool wants_input(const struct client *client)
{
    return !client->sent_all && can_take_requests(client) &&
           !line_reader_has_unscanned(&client->requests);
}

/* The idlest of those that hold memory goes first. One that is reading a large reply may finish. */
static void stay_within_budget(const struct client *active)
{
    int64_t now = clock_steady_ms();
    struct client *client, *next;
    DL_FOREACH_SAFE (clients, client, next) {
        bool reading = client->output.length > 0 && now - client->read_at < READING_MS;
        if (buffered > BUFFERED_MAX && client != active && client->counted > 0 && !reading)
            client_disconnect(client);
    }
}

static bool has_hung_up(int fd)
{
    struct pollfd state = {.fd = fd};
    return poll(&state, 1, 0) > 0;
}

static void on_event(void *data, int events)
{
    struct client *client = data;
    DL_DELETE(clients, client);
    DL_APPEND(clients, client);
    client_hold(client);
    if (events & UV_WRITABLE)
        flush(client);
    if (wants_input(client))
        receive(client);
    else if (!client->scheduled && has_hung_up(client->fd))
        client_disconnect(client);
    if (buffered > BUFFERED_MAX)
        stay_within_budget(client);
    client_release(client);
}

static void update(struct client *client)
{
    size_t size = client->requests.input.length + client->output.length;
    buffered += size - client->counted;
    client->counted = size;
    if (!client->scheduled && has_work(client)) {
        client->scheduled = true;
        client->holds++;
        loop_run_sliced(serve, client);
    }
    if (client->sent_all && client->holds == 0 && size == 0) {
        client_disconnect(client);
        return;
    }
    if (client->scheduled && client->poller)
        return;
    /* UV_PRIORITIZED never comes, but keeps the handle active, and so a hang-up is noticed. */
    int events = (wants_input(client) ? UV_READABLE : UV_PRIORITIZED) |
                 (client->output.length > 0 ? UV_WRITABLE : 0);
    poller_set(&client->poller, client->fd, events, on_event, client);
}

void client_refuse(int fd, int code, const char *why)
{
    AUTO_BUF struct buf line = {0};
    rpc_write_error(&line, json_null(), code, why, NULL);
    buf_add_char(&line, '\n');
    send(fd, line.data, line.length, MSG_NOSIGNAL);
    close(fd);
}

void client_welcome(int fd)
{
    bool full = client_count >= CLIENTS_MAX;
    if (full || (descriptors_scarce(fd) && client_count >= DESCRIPTORS_HELD_BACK / 2)) {
        struct client *idle;
        DL_SEARCH_SCALAR(clients, idle, holds, 0);
        if (!idle) {
            client_refuse(fd, RPC_BUSY, "the daemon has too many clients");
            return;
        }
        client_disconnect(idle);
    }
    struct client *client = xcalloc(1, sizeof *client);
    client->fd = fd;
    DL_APPEND(clients, client);
    client_count++;
    receive(client);
    update(client);
}
