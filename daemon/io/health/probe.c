#include "daemon/io/health/probe.h"

#include "daemon/io/health/http_exchange.h"
#include "daemon/io/health/tls.h"
#include "daemon/loop/loop.h"
#include "src/os/clock.h"
#include "src/os/file.h"
#include "src/os/socket_name.h"

#include <errno.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#define READ_SIZE ((size_t)16 * 1024)
#define HEAD_LIMIT ((size_t)16 * 1024)
#define DRAIN_LIMIT ((size_t)1024 * 1024)
#define NO_ANSWER "the connection was closed without an answer"

struct probe {
    struct timer *timer;
    int64_t timeout;
    struct endpoint server;
    struct probe_target target;
    size_t tried;
    int connect_error; /* that of the first address, which says most */

    int fd;
    struct poller *poller;
    struct subprocess *tls;
    bool needs_tls; /* and has not begun it */
    bool is_http;
    struct buf request; /* the part not sent yet */
    struct buf head;
    size_t received;

    probe_done_fn *done; /* NULL once the verdict is in */
    void *data;
};

static struct endpoint read_check(const struct health_config *check, const char **path)
{
    struct error error;
    struct endpoint server;
    bool is_valid = check->url ? endpoint_parse_url(check->url, &server, path, &error)
                               : check->tcp && endpoint_parse(check->tcp, &server, &error);
    if (is_valid && *server.host)
        return server;
    return (struct endpoint){.host = "localhost", .port = is_valid ? server.port : 0};
}

struct endpoint probe_server(const struct health_config *check)
{
    const char *path;
    return read_check(check, &path);
}

static void disconnect(struct probe *probe)
{
    poller_cancel(&probe->poller);
    fd_close(&probe->fd);
}

void probe_cancel(struct probe *probe)
{
    if (probe->tls)
        subprocess_cancel(probe->tls);
    disconnect(probe);
    timer_cancel(&probe->timer);
    buf_free(&probe->request);
    buf_free(&probe->head);
    free(probe);
}

static void finish(struct probe *probe, const char *problem)
{
    probe_done_fn *done = probe->done;
    void *data = probe->data;
    probe_cancel(probe);
    if (done)
        done(data, problem);
}

static PRINTF_LIKE(2, 3) void give_up(struct probe *probe, const char *format, ...)
{
    va_list args;
    va_start(args, format);
    AUTO_FREE char *problem = xvasprintf(format, args);
    va_end(args);
    finish(probe, problem);
}

/* A TLS helper is about to end as well, and may know better why. */
static void connection_lost(struct probe *probe, const char *problem)
{
    if (probe->tls)
        disconnect(probe);
    else
        finish(probe, problem);
}

static void judge_head(struct probe *probe)
{
    int status = http_read_status(probe->head.data, probe->head.length);
    if (status == HTTP_INCOMPLETE && probe->head.length <= HEAD_LIMIT)
        return;
    if (status == HTTP_INCOMPLETE || status == HTTP_MALFORMED) {
        finish(probe, "the answer is not HTTP");
        return;
    }
    AUTO_FREE char *problem = status < 400 ? NULL : xasprintf("HTTP status %d", status);
    probe_done_fn *done = probe->done;
    probe->done = NULL;
    buf_free(&probe->head);
    done(probe->data, problem);
}

/* Reading goes on after the verdict: hanging up early would put resets in the app's log. */
static void on_readable(void *data, int events)
{
    struct probe *probe = data;
    char bytes[READ_SIZE];
    ssize_t size = recv(probe->fd, bytes, sizeof bytes, 0);
    if (size < 0 && errno == EAGAIN && !(events & UV_DISCONNECT))
        return;
    if (size <= 0) {
        connection_lost(probe, NO_ANSWER);
        return;
    }
    probe->received += size;
    if (probe->done) {
        buf_add(&probe->head, bytes, size);
        judge_head(probe);
    } else if (probe->received > DRAIN_LIMIT) {
        probe_cancel(probe);
    }
}

static void connect_next(struct probe *probe);
static void await_connection(struct probe *probe);

static void on_tls_done(void *data, int status, const char *last_line)
{
    struct probe *probe = data;
    probe->tls = NULL;
    if (status != 0)
        give_up(probe, "TLS failed: %s", last_line);
    else if (probe->fd < 0)
        finish(probe, NO_ANSWER);
}

static void begin_tls(struct probe *probe)
{
    struct error error;
    poller_cancel(&probe->poller);
    probe->needs_tls = false;
    probe->tls = tls_wrap(&probe->fd, probe->server.host, probe->target.credentials, on_tls_done,
                          probe, &error);
    if (probe->tls)
        await_connection(probe);
    else
        finish(probe, error.text);
}

static void connect_failed(struct probe *probe, int cause)
{
    disconnect(probe);
    if (!probe->connect_error)
        probe->connect_error = cause;
}

static void send_request(struct probe *probe)
{
    ssize_t sent = send(probe->fd, probe->request.data, probe->request.length, MSG_NOSIGNAL);
    if (sent < 0 && errno != EAGAIN) {
        AUTO_FREE char *problem = xasprintf("cannot send the request: %s", strerror(errno));
        connection_lost(probe, problem);
        return;
    }
    buf_consume(&probe->request, sent > 0 ? sent : 0);
    if (probe->request.length > 0)
        return;
    if (probe->tls)
        shutdown(probe->fd, SHUT_WR);
    poller_set(&probe->poller, probe->fd, UV_READABLE, on_readable, probe);
}

/* Once, and before TLS. A new connection always has room for it. */
static bool send_proxy_line(struct probe *probe)
{
    if (!probe->target.proxy_protocol)
        return true;
    probe->target.proxy_protocol = false;
    AUTO_BUF struct buf line = {0};
    proxy_line_write(&line, probe->fd, false);
    return send(probe->fd, line.data, line.length, MSG_NOSIGNAL) == (ssize_t)line.length;
}

static void on_writable(void *data, UNUSED int events)
{
    struct probe *probe = data;
    int cause = 0;
    getsockopt(probe->fd, SOL_SOCKET, SO_ERROR, &cause, &(socklen_t){sizeof cause});
    if (cause && !probe->tls) {
        connect_failed(probe, cause);
        connect_next(probe);
    } else if (!send_proxy_line(probe)) {
        finish(probe, NO_ANSWER);
    } else if (!probe->is_http) {
        finish(probe, NULL);
    } else if (probe->needs_tls) {
        begin_tls(probe);
    } else {
        send_request(probe);
    }
}

static void await_connection(struct probe *probe)
{
    poller_set(&probe->poller, probe->fd, UV_WRITABLE, on_writable, probe);
}

static void connect_next(struct probe *probe)
{
    while (probe->tried < probe->target.addresses.count) {
        union address *address = &probe->target.addresses.items[probe->tried++];
        address->v4.sin_port = htons(probe->server.port); /* IPv6 has it in the same place */
        probe->fd = socket(address->any.sa_family, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);
        if (probe->fd >= 0 &&
            (connect(probe->fd, &address->any, sizeof *address) == 0 || errno == EINPROGRESS)) {
            await_connection(probe);
            return;
        }
        connect_failed(probe, errno);
    }
    AUTO_FREE char *server = endpoint_text(&probe->server);
    give_up(probe, "cannot connect to %s: %s", server, strerror(probe->connect_error));
}

static void on_timeout(void *data)
{
    struct probe *probe = data;
    give_up(probe, "no answer in %" PRId64 " ms", probe->timeout);
}

static void on_begin(void *data)
{
    struct probe *probe = data;
    timer_set(&probe->timer, probe->target.began_at + probe->timeout, on_timeout, probe);
    if (probe->fd >= 0)
        await_connection(probe);
    else
        connect_next(probe);
}

struct probe *probe_start(const struct health_config *check, const struct probe_target *target,
                          probe_done_fn *done, void *data)
{
    const char *path = "/";
    struct probe *probe = xmalloc(sizeof *probe);
    *probe = (struct probe){.timeout = check->timeout,
                            .server = read_check(check, &path),
                            .target = *target,
                            .fd = target->connection,
                            .is_http = check->url != NULL,
                            .done = done,
                            .data = data};
    probe->needs_tls = probe->server.tls;
    if (target->port > 0)
        probe->server.port = target->port;
    if (probe->is_http)
        http_write_request(&probe->request, &probe->server, path);
    timer_set(&probe->timer, clock_steady_ms(), on_begin, probe);
    return probe;
}
