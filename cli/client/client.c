#include "cli/client/client.h"

#include "cli/client/retry.h"
#include "cli/client/transport.h"
#include "src/base/line_reader.h"
#include "src/base/text.h"
#include "src/os/file.h"
#include "src/proto/protocol.h"

#include <errno.h>
#include <poll.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/wait.h>

#define MAX_TRIES 5
#define READ_SIZE ((size_t)256 * 1024)
/* The id of the pings that only ask for a sign of life. */
#define PING_ID 0

struct client {
    struct client_options options;
    int fd;
    pid_t ssh;
    struct line_reader input;
    int64_t last_id;
    bool pinged;       /* a ping has followed the current request */
    bool request_lost; /* the daemon cannot have read the current request */
    json_t *daemon;
    char *remote_folder;
};

static void disconnect(struct client *client)
{
    fd_close(&client->fd);
    if (client->ssh > 0)
        waitpid(client->ssh, NULL, 0);
    line_reader_free(&client->input);
    client->ssh = 0;
}

static bool fail_silent(struct client *client, struct reply *reply)
{
    /* Only then: ssh ends by itself otherwise, and other sessions may be sharing its connection. */
    if (client->ssh > 0)
        kill(client->ssh, SIGTERM);
    disconnect(client);
    return reply_fail(reply, CLIENT_SILENT,
                      "the daemon has not answered for %g s; if it was stopped with SIGSTOP, "
                      "SIGCONT resumes it",
                      transport_patience_ms() / 1000.0);
}

static bool fail_cut_off(struct client *client, struct reply *reply)
{
    disconnect(client);
    return reply_fail(reply, CLIENT_CUT_OFF,
                      "the connection to the daemon was cut, so this may or may not have been "
                      "done; check with 'pm list'");
}

static bool send_request(struct client *client, int64_t id, const char *method,
                         const json_t *params, struct reply *reply)
{
    AUTO_BUF struct buf line = {0};
    buf_printf(&line, "{\"jsonrpc\":\"2.0\",\"id\":%lld,\"method\":\"%s\"", (long long)id, method);
    if (params) {
        buf_add_str(&line, ",\"params\":");
        json_write(&line, params);
    }
    buf_add_str(&line, "}\n");
    if (line.length > PROTOCOL_MAX_REQUEST)
        return reply_fail(reply, RPC_TOO_LARGE, "the request is over the limit of %zu MiB",
                          PROTOCOL_MAX_REQUEST >> 20);
    for (size_t sent = 0; sent < line.length;) {
        ssize_t size = send(client->fd, line.data + sent, line.length - sent, MSG_NOSIGNAL);
        if (size >= 0)
            sent += size;
        else if (errno == EAGAIN)
            return fail_silent(client, reply);
        else if (errno != EINTR) {
            /* Reading will find the end, and any refusal that came before it. */
            client->request_lost = id != PING_ID;
            break;
        }
    }
    return true;
}

/* False at the end of the connection. */
static bool read_some(struct client *client)
{
    ssize_t size = line_reader_receive(&client->input, client->fd, READ_SIZE);
    /* A Unix socket is reset only when it is closed with input unread. */
    if (size < 0 && errno == ECONNRESET && !client->pinged && !client->ssh)
        client->request_lost = true;
    return size > 0 || (size < 0 && (errno == EAGAIN || errno == EINTR));
}

/* Skips lines that are not JSON: a far shell's start-up files may print anything. */
static json_t *next_message(struct client *client)
{
    for (struct line line; line_reader_next(&client->input, &line);) {
        struct error ignored;
        json_t *message = json_read(line.text, line.size, &ignored);
        if (message)
            return message;
    }
    return NULL;
}

static void notify(struct client *client, const json_t *message)
{
    const char *method = json_get_str(message, "method");
    const json_t *params = json_object_get(message, "params");
    if (client->ssh && text_equal(method, BRIDGE_GREETING) && json_get_str(params, "cwd")) {
        free(client->remote_folder);
        client->remote_folder = xstrdup(json_get_str(params, "cwd"));
    } else if (method && client->options.on_notification) {
        client->options.on_notification(client->options.context, method, params);
    }
}

/* An error with a null id refuses the connection as a whole. */
static bool take_reply(const struct client *client, const json_t *message, struct reply *reply)
{
    const json_t *id = json_object_get(message, "id"), *error = json_object_get(message, "error");
    if (json_integer_value(id) != client->last_id && !(error && json_is_null(id)))
        return false;
    reply->result =
        json_incref(json_object_get(error ? error : message, error ? "data" : "result"));
    if (error) {
        const char *text = json_get_str(error, "message");
        reply_fail(reply, (int)json_get_int(error, "code", RPC_FAILED), "%s",
                   text ? text : "the daemon gave no reason");
    }
    return true;
}

/* Until the far side greets, ssh may be asking for a password, which takes any time. */
static bool is_logging_in(const struct client *client)
{
    return client->ssh && !client->remote_folder;
}

/* Half of the patience passes in silence, the other half waiting for a ping's answer. */
static bool await_input(struct client *client, struct reply *reply)
{
    struct pollfd input = {.fd = client->fd, .events = POLLIN};
    int half = is_logging_in(client) ? -1 : transport_patience_ms() / 2;
    if (poll(&input, 1, half) == 0) {
        client->pinged = true;
        if (!send_request(client, PING_ID, "ping", NULL, reply))
            return false;
        if (poll(&input, 1, half) == 0)
            return fail_silent(client, reply);
    }
    if (read_some(client))
        return true;
    if (!is_logging_in(client))
        return fail_cut_off(client, reply);
    disconnect(client);
    return reply_fail(reply, CLIENT_UNREACHABLE,
                      "cannot run pm on %s through ssh (if it is not in the PATH there, set "
                      "PM_REMOTE_COMMAND)",
                      client->options.host);
}

static bool exchange(struct client *client, const char *method, const json_t *params,
                     struct reply *reply)
{
    client->pinged = client->request_lost = false;
    if (!send_request(client, ++client->last_id, method, params, reply))
        return false;
    bool answered = false;
    do {
        /* Empty the buffer even after the reply: poll() knows nothing of what waits in it. */
        for (json_t *message; (message = next_message(client)); json_decref(message)) {
            if (!answered && take_reply(client, message, reply))
                answered = true;
            else
                notify(client, message);
        }
    } while (!answered && await_input(client, reply));
    return reply->code == 0;
}

static bool greet(struct client *client, struct reply *reply)
{
    const struct client_options *options = &client->options;
    free(client->remote_folder);
    client->remote_folder = NULL;
    client->fd = options->host
                     ? transport_ssh(options->host, options->start_daemon, &client->ssh, reply)
                     : transport_local(options->start_daemon, reply);
    if (client->fd < 0 || !exchange(client, "ping", NULL, reply))
        return false;
    json_decref(client->daemon);
    client->daemon = reply->result;
    reply->result = NULL;
    int64_t protocol = json_get_int(client->daemon, "protocol", 0);
    if (protocol == PROTOCOL_VERSION || options->any_protocol)
        return true;
    return reply_fail(reply, CLIENT_UNREACHABLE,
                      "the daemon speaks protocol %lld and this pm speaks %d; run 'pm update'",
                      (long long)protocol, PROTOCOL_VERSION);
}

static bool establish(struct client *client, struct reply *reply)
{
    for (int tries = 1;; tries++) {
        reply_free(reply);
        if (greet(client, reply))
            return true;
        disconnect(client);
        if (reply->code != CLIENT_CUT_OFF)
            return false;
        if (tries == MAX_TRIES)
            return reply_fail(reply, CLIENT_UNREACHABLE,
                              "the daemon closes each connection at once; see its pm.log");
    }
}

struct client *client_open(const struct client_options *options, struct reply *failure)
{
    struct client *client = xcalloc(1, sizeof *client);
    client->options = *options;
    if (!establish(client, failure)) {
        client_close(client);
        return NULL;
    }
    /* A daemon that is gone later was ended on purpose: its keeper replaces one that crashes. */
    client->options.start_daemon = false;
    return client;
}

void client_close(struct client *client)
{
    if (!client)
        return;
    disconnect(client);
    json_decref(client->daemon);
    free(client->remote_folder);
    free(client);
}

const json_t *client_daemon(const struct client *client)
{
    return client->daemon;
}

const char *client_remote_folder(const struct client *client)
{
    return client->remote_folder;
}

bool client_call(struct client *client, const char *method, json_t *params, struct reply *reply)
{
    for (int tries = 1; tries <= MAX_TRIES; tries++) {
        reply_free(reply);
        if (client->fd < 0 && !establish(client, reply))
            break;
        if (exchange(client, method, params, reply) || reply->code != CLIENT_CUT_OFF ||
            !(client->request_lost || retry_prepare(method, params)))
            break;
    }
    json_decref(params);
    return reply->code == 0;
}

int client_fd(const struct client *client)
{
    return client->fd;
}

bool client_dispatch(struct client *client)
{
    if (client->fd < 0 || !read_some(client)) {
        disconnect(client);
        return false;
    }
    for (json_t *message; (message = next_message(client)); json_decref(message))
        notify(client, message);
    return true;
}
