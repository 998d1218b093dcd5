#include "daemon/helpers/relay/control.h"

#include <errno.h>
#include <inttypes.h>
#include <stdio.h>
#include <sys/socket.h>

#define READ_SIZE 4096
#define BUFFER_MAX ((size_t)1024 * 1024)
#define WAIT_MAX ((int64_t)24 * 60 * 60 * 1000)

static void apply(struct relay *relay, const char *line, size_t length)
{
    struct error error = {"it has no backends"};
    json_t *routes = json_read(line, length, &error);
    if (json_is_array(json_object_get(routes, "backends"))) {
        backends_update(&relay->backends, routes);
        json_decref(relay->routes);
        relay->routes = json_incref(routes);
        relay->cookie = json_get_str(routes, "cookie");
        relay->trusted = json_object_get(routes, "trusted");
        relay->per_connection = json_get_bool(routes, "per_connection", false);
        relay->accepting = json_get_bool(routes, "accept", true);
        relay->ip_hash = json_get_bool(routes, "ip_hash", false);
        relay->proxy_protocol = json_get_bool(routes, "proxy_protocol", false);
        int64_t wait = json_get_int(routes, "wait", 0);
        relay->wait = wait < 0 ? 0 : wait > WAIT_MAX ? WAIT_MAX : wait;
        relay_review_by(relay, relay->now);
    } else {
        fprintf(stderr, "pm-relay: ignoring a line from the daemon: %s\n", error.text);
    }
    json_decref(routes);
}

bool control_receive(struct control *control, struct relay *relay)
{
    ssize_t size;
    while ((size = line_reader_receive(&control->received, RELAY_CONTROL_FD, READ_SIZE)) > 0) {
        struct line line;
        while (line_reader_next(&control->received, &line))
            if (line.size > 0)
                apply(relay, line.text, line.size);
        if (line.size > BUFFER_MAX)
            line_reader_free(&control->received);
    }
    return size < 0 && errno == EAGAIN;
}

void control_report(struct control *control, const char *state, int port)
{
    if (control->unsent.length < BUFFER_MAX)
        buf_printf(&control->unsent, "{\"%s\":%d}\n", state, port);
}

void control_report_counts(struct control *control, struct relay *relay)
{
    relay->next_counts = RELAY_NEVER;
    /* They are totals, so a daemon that is not reading loses nothing by waiting for the next. */
    if (control->unsent.length > 0)
        return;
    for (struct backend *backend = relay->backends.by_port; backend; backend = backend->hh.next) {
        const struct request_counts *counts = &backend->counts;
        if (counts->requests != backend->reported)
            buf_printf(&control->unsent,
                       "{\"counts\":%d,\"requests\":%" PRId64 ",\"client_errors\":%" PRId64
                       ",\"server_errors\":%" PRId64 ",\"time\":%" PRId64 "}\n",
                       backend->port, counts->requests, counts->client_errors,
                       counts->server_errors, counts->time);
        backend->reported = counts->requests;
    }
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
    line_reader_free(&control->received);
    buf_free(&control->unsent);
}
