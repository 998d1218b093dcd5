#include "daemon/helpers/relay/control.h"

#include <errno.h>
#include <stdio.h>
#include <string.h>
#include <sys/socket.h>

#define READ_SIZE 4096
#define BUFFER_MAX ((size_t)1024 * 1024)
#define WAIT_MAX ((int64_t)24 * 60 * 60 * 1000)

static void apply(struct relay *relay, const char *line, size_t length)
{
    struct error error = {"it has no backends"};
    json_t *wish = json_read(line, length, &error);
    if (json_is_array(json_object_get(wish, "backends"))) {
        backends_update(&relay->backends, json_object_get(wish, "backends"),
                        json_object_get(wish, "draining"));
        relay->accepting = json_get_bool(wish, "accept", true);
        relay->ip_hash = json_get_bool(wish, "ip_hash", false);
        relay->proxy_protocol = json_get_bool(wish, "proxy_protocol", false);
        int64_t wait = json_get_int(wish, "wait", 0);
        relay->wait = wait < 0 ? 0 : wait > WAIT_MAX ? WAIT_MAX : wait;
        relay_review_by(relay, relay->now);
    } else {
        /* A daemon that is killed as it writes leaves half a line. */
        fprintf(stderr, "pm-relay: ignoring a line from the daemon: %s\n", error.text);
    }
    json_decref(wish);
}

bool control_receive(struct control *control, struct relay *relay)
{
    struct buf *received = &control->received;
    for (;;) {
        char *fresh = buf_reserve(received, READ_SIZE);
        ssize_t size = recv(RELAY_CONTROL_FD, fresh, READ_SIZE, MSG_DONTWAIT);
        if (size <= 0)
            return size < 0 && errno == EAGAIN;
        buf_commit(received, size);
        const char *line = received->data;
        const char *limit = fresh + size;
        for (char *end; (end = memchr(fresh, '\n', limit - fresh)); line = fresh = end + 1)
            if (end > line)
                apply(relay, line, end - line);
        buf_consume(received, line - received->data);
        if (received->length > BUFFER_MAX)
            buf_clear(received);
    }
}

void control_report_drained(struct control *control, int port)
{
    if (control->unsent.length < BUFFER_MAX)
        buf_printf(&control->unsent, "{\"drained\":%d}\n", port);
}

void control_flush(struct control *control)
{
    if (control->unsent.length == 0)
        return;
    ssize_t sent = send(RELAY_CONTROL_FD, control->unsent.data, control->unsent.length,
                        MSG_DONTWAIT | MSG_NOSIGNAL);
    if (sent > 0)
        buf_consume(&control->unsent, sent);
}

void control_free(struct control *control)
{
    buf_free(&control->received);
    buf_free(&control->unsent);
}
