#include "cli/helpers/http/server.h"

#include "src/base/text.h"
#include "src/os/clock.h"
#include "src/os/file.h"
#include "src/os/inet_socket.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/signalfd.h>

#define MAX_CONNECTIONS 10000
/* Longer than the 60 s for which load balancers keep an idle connection. */
#define IDLE_TIMEOUT_S 75
/* Closing a connection at once would lose a request that is already on its way. */
#define IDLE_GRACE_MS 500

struct server {
    struct MHD_Daemon *daemon;
    http_handler_fn *handler;
    void *data;
    size_t requests; /* under way */
    bool is_stopping;
};

struct exchange {
    char *target;
    bool has_headers;
};

static int bind_address(const struct endpoint *address, bool shared)
{
    struct inet_binding binding = {.reuse_address = true, .reuse_port = shared};
    int fd = inet_socket_bind(address->host, address->port, binding);
    if (fd < 0)
        errno = -fd;
    return fd < 0 ? -1 : fd;
}

int http_listen(const struct endpoint *address, bool shared, struct error *error)
{
    int fd = bind_address(address, shared);
    if (fd >= 0 && listen(fd, SOMAXCONN) == 0)
        return fd;
    fd_close(&fd);
    const char *cause = strerror(errno);
    AUTO_FREE char *text = endpoint_text(address);
    fail(error, "cannot listen on %s: %s", text, cause);
    return -1;
}

bool http_is_taken(const struct endpoint *address)
{
    AUTO_CLOSE int fd = bind_address(address, false);
    return fd < 0 && errno == EADDRINUSE;
}

const char *http_header(const struct http_request *request, const char *name)
{
    return MHD_lookup_connection_value(request->connection, MHD_HEADER_KIND, name);
}

struct http_reply http_reply_text(unsigned status, const char *type, const char *text)
{
    struct MHD_Response *response =
        MHD_create_response_from_buffer(strlen(text), (void *)text, MHD_RESPMEM_MUST_COPY);
    MHD_add_response_header(response, "Content-Type", type);
    return (struct http_reply){status, response};
}

struct http_reply http_reply_status(unsigned status)
{
    AUTO_FREE char *text = xasprintf("%u %s\n", status, MHD_get_reason_phrase_for(status));
    return http_reply_text(status, "text/plain; charset=utf-8", text);
}

/* Only this callback sees the target undecoded: later a %00 would have cut it short. */
static void *on_request_begun(void *data, const char *target,
                              UNUSED struct MHD_Connection *connection)
{
    struct server *server = data;
    struct exchange *exchange = xcalloc(1, sizeof *exchange);
    exchange->target = xstrdup(target ? target : "");
    server->requests++;
    return exchange;
}

static void on_request_ended(void *data, UNUSED struct MHD_Connection *connection, void **state,
                             UNUSED enum MHD_RequestTerminationCode cause)
{
    struct server *server = data;
    struct exchange *exchange = *state;
    if (!exchange)
        return;
    free(exchange->target);
    free(exchange);
    *state = NULL;
    server->requests--;
}

static struct http_reply answer(const struct server *server, struct MHD_Connection *connection,
                                const char *target)
{
    struct endpoint host;
    struct error error;
    if (!endpoint_parse_url(target, &host, &target, &error))
        return http_reply_status(MHD_HTTP_BAD_REQUEST);
    const char *query = strchrnul(target, '?');
    AUTO_FREE char *path = query == target ? xstrdup("/") : xstrndup(target, query - target);
    return server->handler(server->data, &(struct http_request){connection, path, query});
}

static enum MHD_Result on_request(void *data, struct MHD_Connection *connection,
                                  UNUSED const char *url, const char *method,
                                  UNUSED const char *version, UNUSED const char *body,
                                  size_t *body_size, void **state)
{
    const struct server *server = data;
    struct exchange *exchange = *state;
    struct http_reply reply;
    if (!text_equal(method, "GET") && !text_equal(method, "HEAD")) {
        reply = http_reply_status(MHD_HTTP_METHOD_NOT_ALLOWED);
        MHD_add_response_header(reply.response, "Allow", "GET, HEAD");
    } else if (!exchange->has_headers || *body_size > 0) {
        /* An answer before the last call would end keep-alive. */
        exchange->has_headers = true;
        *body_size = 0;
        return MHD_YES;
    } else {
        reply = answer(server, connection, exchange->target);
    }
    if (server->is_stopping)
        MHD_add_response_header(reply.response, "Connection", "close");
    enum MHD_Result result = MHD_queue_response(connection, reply.status, reply.response);
    MHD_destroy_response(reply.response);
    return result;
}

/* A connection needs two descriptors while it sends a file. */
static unsigned raise_connection_limit(void)
{
    struct rlimit files = {0};
    getrlimit(RLIMIT_NOFILE, &files);
    files.rlim_cur = files.rlim_max;
    setrlimit(RLIMIT_NOFILE, &files);
    rlim_t room = files.rlim_cur * 2 / 5;
    return room < MAX_CONNECTIONS ? (unsigned)room : MAX_CONNECTIONS;
}

/* Returns whether `signals` is readable. A `limit_ms` of -1 is none. */
static bool run_once(const struct server *server, int signals, int limit_ms)
{
    MHD_UNSIGNED_LONG_LONG due;
    if (MHD_get_timeout(server->daemon, &due) == MHD_YES && due < (unsigned)limit_ms)
        limit_ms = (int)due;
    int events = MHD_get_daemon_info(server->daemon, MHD_DAEMON_INFO_EPOLL_FD)->epoll_fd;
    struct pollfd fds[] = {{.fd = signals, .events = POLLIN}, {.fd = events, .events = POLLIN}};
    poll(fds, COUNT_OF(fds), limit_ms);
    MHD_run(server->daemon);
    return fds[0].revents != 0;
}

/* Closing a listener resets the connections in its queue, so take those in first. */
static void stop_listening(const struct server *server)
{
    AUTO_CLOSE int listener = MHD_quiesce_daemon(server->daemon);
    for (int i = 0; i < SOMAXCONN; i++) {
        struct sockaddr_storage peer;
        socklen_t size = sizeof peer;
        int fd = accept4(listener, (struct sockaddr *)&peer, &size, SOCK_NONBLOCK | SOCK_CLOEXEC);
        if (fd < 0)
            break;
        MHD_add_connection(server->daemon, fd, (struct sockaddr *)&peer, size);
    }
}

static void drain(struct server *server)
{
    server->is_stopping = true;
    stop_listening(server);
    int64_t grace_ends = clock_steady_ms() + IDLE_GRACE_MS;
    for (;;) {
        unsigned connections =
            MHD_get_daemon_info(server->daemon, MHD_DAEMON_INFO_CURRENT_CONNECTIONS)
                ->num_connections;
        int64_t grace = grace_ends - clock_steady_ms();
        if (connections == 0 || (server->requests == 0 && grace <= 0))
            return;
        run_once(server, -1, grace > 0 ? (int)grace : -1);
    }
}

bool http_serve(int listener, http_handler_fn *handler, void *data, struct error *error)
{
    sigset_t stop_signals;
    sigemptyset(&stop_signals);
    sigaddset(&stop_signals, SIGINT);
    sigaddset(&stop_signals, SIGTERM);
    sigprocmask(SIG_BLOCK, &stop_signals, NULL);
    signal(SIGPIPE, SIG_IGN);
    AUTO_CLOSE int signals = signalfd(-1, &stop_signals, SFD_CLOEXEC);
    fcntl(listener, F_SETFL, O_NONBLOCK);

    struct server server = {.handler = handler, .data = data};
    /* clang-format off */
    server.daemon = MHD_start_daemon(MHD_USE_EPOLL, 0, NULL, NULL, on_request, &server,
        MHD_OPTION_LISTEN_SOCKET, listener,
        MHD_OPTION_URI_LOG_CALLBACK, on_request_begun, &server,
        MHD_OPTION_NOTIFY_COMPLETED, on_request_ended, &server,
        MHD_OPTION_CONNECTION_LIMIT, raise_connection_limit(),
        MHD_OPTION_CONNECTION_TIMEOUT, IDLE_TIMEOUT_S,
        MHD_OPTION_SIGPIPE_HANDLED_BY_APP, 1, /* which allows sendfile() */
        MHD_OPTION_END);
    /* clang-format on */
    if (signals < 0 || !server.daemon)
        return fail(error, "cannot start the HTTP server: %s", strerror(errno));
    while (!run_once(&server, signals, -1))
        continue;
    drain(&server);
    MHD_stop_daemon(server.daemon);
    return true;
}
