#include "daemon/io/health/probe.h"

#include "daemon/io/health/http_exchange.h"
#include "daemon/io/health/resolver.h"
#include "daemon/io/health/tls.h"
#include "src/os/file.h"

#include <errno.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#define READ_SIZE ((size_t)16 * 1024)
#define HEAD_LIMIT ((size_t)16 * 1024)
#define DRAIN_LIMIT ((size_t)1024 * 1024)
#define NO_ANSWER "the connection was closed without an answer"

struct probe {
    uv_timer_t timer;
    int64_t timeout;
    struct endpoint server;
    struct resolver *resolver;
    struct addresses addresses;
    size_t tried;
    int connect_error; /* that of the first address, which says most */

    int fd;
    uv_poll_t *poll;
    struct subprocess *tls;
    bool needs_tls; /* and has not begun it */
    bool is_http;
    struct buf request; /* the part not sent yet */
    struct buf head;
    size_t received;

    probe_done_fn *done; /* NULL once the verdict is in */
    void *data;
};

static bool read_check(const struct health_config *check, struct endpoint *server,
                       const char **path)
{
    struct error error;
    if (check->url)
        return endpoint_parse_url(check->url, server, path, &error);
    return check->tcp && endpoint_parse(check->tcp, server, &error);
}

int probe_port(const struct health_config *check)
{
    struct endpoint server;
    const char *path;
    return read_check(check, &server, &path) ? server.port : 0;
}

static void free_poll(uv_handle_t *poll)
{
    free(poll);
}

static void stop_polling(struct probe *probe)
{
    if (probe->poll)
        uv_close((uv_handle_t *)probe->poll, free_poll);
    probe->poll = NULL;
}

static void disconnect(struct probe *probe)
{
    stop_polling(probe);
    fd_close(&probe->fd);
}

static void on_closed(uv_handle_t *timer)
{
    struct probe *probe = timer->data;
    buf_free(&probe->request);
    buf_free(&probe->head);
    free(probe);
}

void probe_cancel(struct probe *probe)
{
    if (probe->resolver)
        resolver_cancel(probe->resolver);
    if (probe->tls)
        subprocess_cancel(probe->tls);
    disconnect(probe);
    uv_close((uv_handle_t *)&probe->timer, on_closed);
}

static void report(struct probe *probe, const char *problem)
{
    probe_done_fn *done = probe->done;
    probe->done = NULL;
    if (done)
        done(probe->data, problem);
}

static PRINTF_LIKE(2, 3) void give_up(struct probe *probe, const char *format, ...)
{
    va_list args;
    va_start(args, format);
    AUTO_FREE char *problem = xvasprintf(format, args);
    va_end(args);
    probe_cancel(probe);
    report(probe, problem);
}

static void judge_head(struct probe *probe)
{
    int status = http_read_status(probe->head.data, probe->head.length);
    if (status == HTTP_INCOMPLETE && probe->head.length <= HEAD_LIMIT)
        return;
    if (status == HTTP_INCOMPLETE || status == HTTP_MALFORMED) {
        give_up(probe, "the answer is not HTTP");
        return;
    }
    AUTO_FREE char *problem = status < 400 ? NULL : xasprintf("HTTP status %d", status);
    buf_free(&probe->head);
    report(probe, problem);
}

/* Reading goes on after the verdict: hanging up early would put resets in the app's log. */
static void on_readable(uv_poll_t *poll, int status, UNUSED int events)
{
    struct probe *probe = poll->data;
    char bytes[READ_SIZE];
    ssize_t size = recv(probe->fd, bytes, sizeof bytes, 0);
    if (size < 0 && errno == EAGAIN && status == 0)
        return;
    if (size <= 0) {
        /* The helper is about to end, and may know why. */
        if (probe->tls)
            disconnect(probe);
        else
            give_up(probe, NO_ANSWER);
        return;
    }
    probe->received += size;
    uv_poll_start(poll, UV_READABLE, on_readable); /* libuv stops polling after a reset */
    if (probe->done) {
        buf_add(&probe->head, bytes, size);
        judge_head(probe);
    } else if (probe->received > DRAIN_LIMIT) {
        probe_cancel(probe);
    }
}

static void connect_next(struct probe *probe);
static void await_connection(struct probe *probe);

static void on_tls_done(void *data, int status, const char *said)
{
    struct probe *probe = data;
    probe->tls = NULL;
    if (status != 0)
        give_up(probe, "TLS failed: %s", said);
    else if (probe->fd < 0)
        give_up(probe, NO_ANSWER);
}

static void begin_tls(struct probe *probe)
{
    struct error error;
    stop_polling(probe);
    probe->needs_tls = false;
    probe->tls = tls_wrap(&probe->fd, probe->server.host, on_tls_done, probe, &error);
    if (probe->tls)
        await_connection(probe);
    else
        give_up(probe, "%s", error.text);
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
        if (probe->tls)
            disconnect(probe);
        else
            give_up(probe, "cannot send the request: %s", strerror(errno));
        return;
    }
    buf_consume(&probe->request, sent > 0 ? sent : 0);
    if (probe->request.length > 0)
        return;
    if (probe->tls)
        shutdown(probe->fd, SHUT_WR);
    uv_poll_start(probe->poll, UV_READABLE, on_readable);
}

static void on_writable(uv_poll_t *poll, UNUSED int status, UNUSED int events)
{
    struct probe *probe = poll->data;
    int cause = 0;
    getsockopt(probe->fd, SOL_SOCKET, SO_ERROR, &cause, &(socklen_t){sizeof cause});
    if (cause && !probe->tls) {
        connect_failed(probe, cause);
        connect_next(probe);
        return;
    }
    if (!probe->is_http) {
        probe_cancel(probe);
        report(probe, NULL);
        return;
    }
    (probe->needs_tls ? begin_tls : send_request)(probe);
}

static void await_connection(struct probe *probe)
{
    uv_poll_t *poll = xmalloc(sizeof *poll);
    int result = uv_poll_init(probe->timer.loop, poll, probe->fd);
    if (result < 0) {
        free(poll);
        give_up(probe, "cannot use the connection: %s", uv_strerror(result));
        return;
    }
    probe->poll = poll;
    poll->data = probe;
    uv_poll_start(poll, UV_WRITABLE, on_writable);
}

static void connect_next(struct probe *probe)
{
    while (probe->tried < probe->addresses.count) {
        const union address *address = &probe->addresses.items[probe->tried++];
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

static void on_resolved(void *data, const struct addresses *found, const char *problem)
{
    struct probe *probe = data;
    probe->resolver = NULL;
    if (problem) {
        give_up(probe, "cannot look up %s: %s", probe->server.host, problem);
        return;
    }
    probe->addresses = *found;
    connect_next(probe);
}

static void on_timeout(uv_timer_t *timer)
{
    struct probe *probe = timer->data;
    if (probe->resolver)
        give_up(probe, "cannot look up %s in %" PRId64 " ms", probe->server.host, probe->timeout);
    else
        give_up(probe, "no answer in %" PRId64 " ms", probe->timeout);
}

static void on_begin(uv_timer_t *timer)
{
    struct probe *probe = timer->data;
    const struct endpoint *server = &probe->server;
    uv_timer_start(timer, on_timeout, probe->timeout, 0);
    if (probe->fd >= 0)
        await_connection(probe);
    else if (resolver_knows(server->host, server->port, &probe->addresses))
        connect_next(probe);
    else
        probe->resolver =
            resolver_start(timer->loop, server->host, server->port, on_resolved, probe);
}

struct probe *probe_start(uv_loop_t *loop, const struct health_config *check, int connection,
                          int port, probe_done_fn *done, void *data)
{
    struct probe *probe = xmalloc(sizeof *probe);
    *probe = (struct probe){.timeout = check->timeout,
                            .fd = connection,
                            .is_http = check->url != NULL,
                            .done = done,
                            .data = data};
    const char *path = "/";
    if (!read_check(check, &probe->server, &path) || !*probe->server.host)
        probe->server = (struct endpoint){.host = "localhost"};
    probe->needs_tls = probe->server.tls;
    if (port > 0)
        probe->server.port = port;
    if (probe->is_http)
        http_write_request(&probe->request, &probe->server, path);
    uv_timer_init(loop, &probe->timer);
    probe->timer.data = probe;
    uv_timer_start(&probe->timer, on_begin, 0, 0);
    return probe;
}
