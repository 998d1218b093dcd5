#include "daemon/helpers/relay/connection.h"

#include "daemon/helpers/relay/address.h"

#include <stdlib.h>
#include <sys/epoll.h>
#include <sys/socket.h>
#include <utlist.h>

#define AVOID_REFUSER_MS 50
/* An unknown protocol is taken for idle this long after the server's last word. */
#define OPAQUE_QUIET_MS 3000
/* These two stand in for timeouts of a backend that is no longer there to apply them. */
#define PARKED_MS ((int64_t)15 * 60 * 1000)
#define HALF_CLOSED_MS ((int64_t)60 * 1000)

enum verdict {
    VERDICT_REST,
    VERDICT_AGAIN, /* the state has changed */
    VERDICT_CLOSE,
    VERDICT_RESET,
};

static enum verdict rest_until(struct relay *relay, int64_t deadline)
{
    if (relay->now >= deadline)
        return VERDICT_CLOSE;
    relay_review_by(relay, deadline);
    return VERDICT_REST;
}

/* The app is stopping: no backend is left, and none will come. */
static bool is_closing_down(const struct relay *relay)
{
    return !relay->accepting && relay->backends.serving_count == 0;
}

static enum verdict leave_backend(struct connection *connection, enum connection_state state)
{
    peer_close(&connection->server, false);
    if (connection->backend)
        connection->backend->connections--;
    connection->backend = NULL;
    connection->state = state;
    return VERDICT_AGAIN;
}

/* Nothing of the client's has been read yet, so another address or backend can have it all. */
static enum verdict try_elsewhere(struct relay *relay, struct connection *connection)
{
    if (connection->tried_both_families) {
        connection->backend->avoid_until = relay->now + AVOID_REFUSER_MS;
        return leave_backend(connection, CONNECTION_WAITING);
    }
    peer_close(&connection->server, false);
    connection->ipv6 = !connection->ipv6;
    connection->tried_both_families = true;
    return VERDICT_AGAIN;
}

static enum verdict advance_waiting(struct relay *relay, struct connection *connection)
{
    if (connection->client.failed || is_closing_down(relay))
        return VERDICT_RESET;
    uint64_t hash;
    bool hashed = relay->ip_hash && address_hash_client(connection->client.fd, &hash);
    bool expired = relay->now - connection->since > relay->wait;
    struct backend *backend =
        expired ? NULL : backends_choose(&relay->backends, hashed ? &hash : NULL, relay->now);
    if (!backend) {
        if (relay->backends.serving_count > 0)
            relay_review_by(relay, relay->now + AVOID_REFUSER_MS);
        return rest_until(relay, connection->since + relay->wait);
    }
    backend->connections++;
    connection->backend = backend;
    connection->ipv6 = backend->ipv6;
    connection->tried_both_families = false;
    connection->state = CONNECTION_CONNECTING;
    return VERDICT_AGAIN;
}

static enum verdict advance_connecting(struct relay *relay, struct connection *connection)
{
    struct peer *server = &connection->server;
    if (server->fd < 0) {
        server->fd = address_connect_loopback(connection->backend->port, connection->ipv6);
        server->failed = server->fd < 0 || !peer_watch(server, relay->epoll, EPOLL_CTL_ADD);
    }
    /* A server may greet and reset at once; only a refusal leaves nothing to read. */
    char byte;
    if (server->failed && (server->fd < 0 || recv(server->fd, &byte, 1, MSG_PEEK) <= 0))
        return try_elsewhere(relay, connection);
    if (!connection->backend->serving && !is_closing_down(relay))
        return leave_backend(connection, CONNECTION_WAITING);
    if (!server->writable)
        return connection->client.failed ? VERDICT_RESET : VERDICT_REST;
    connection->backend->ipv6 = connection->ipv6;
    connection->state = CONNECTION_OPEN;
    if (relay->proxy_protocol)
        address_write_proxy_line(connection->client.fd, &server->unsent);
    return VERDICT_AGAIN;
}

static void note_flow(struct relay *relay, struct peer *from, enum flow flow)
{
    if (flow == FLOW_NONE)
        return;
    from->connection->since = relay->now;
    from->connection->client_spoke_last = from == &from->connection->client;
    if (flow == FLOW_MORE)
        peer_watch(from, relay->epoll, EPOLL_CTL_MOD);
}

/* Returns false if either side has broken off. */
static bool exchange(struct relay *relay, struct connection *connection)
{
    struct peer *client = &connection->client;
    struct peer *server = &connection->server;
    struct http_framing *http = &connection->http;
    enum flow flow = peer_forward(server, client, http_framing_from_server, http);
    if (flow == FLOW_READ_FAILED || flow == FLOW_WRITE_FAILED)
        return false;
    note_flow(relay, server, flow);
    if (server->shut)
        return !client->failed;

    /* Further requests are for the next backend; a client that pipelines leaves no gap itself. */
    bool hold = !connection->backend->serving && !client->hung_up &&
                (http_framing_awaits_response(http) ||
                 (http_framing_phase(http) == HTTP_BETWEEN && !is_closing_down(relay)));
    flow = peer_forward(hold ? NULL : client, server, http_framing_from_client, http);
    if (flow == FLOW_WRITE_FAILED) {
        /* It may have answered without reading all, and that answer is still to be passed on. */
        buf_free(&server->unsent);
        server->shut = true;
    }
    note_flow(relay, client, flow);
    return flow != FLOW_READ_FAILED && !client->failed;
}

static void pass_on_end(const struct peer *from, struct peer *to)
{
    if (from->ended && !to->shut && to->unsent.length == 0) {
        shutdown(to->fd, SHUT_WR);
        to->shut = true;
    }
}

static bool has_unsent(const struct connection *connection)
{
    return connection->client.unsent.length > 0 || connection->server.unsent.length > 0;
}

/* Only where the next backend needs to know nothing of what has passed. */
static enum verdict move_if_safe(struct relay *relay, struct connection *connection)
{
    if (has_unsent(connection) || connection->client.ended || connection->server.shut)
        return VERDICT_REST;
    enum http_phase phase = http_framing_phase(&connection->http);
    if (phase != HTTP_BETWEEN && (phase != HTTP_SILENT || is_closing_down(relay)))
        return VERDICT_REST;
    connection->since = relay->now;
    return leave_backend(connection, phase == HTTP_SILENT ? CONNECTION_WAITING : CONNECTION_PARKED);
}

static enum verdict advance_open(struct relay *relay, struct connection *connection)
{
    struct peer *client = &connection->client;
    struct peer *server = &connection->server;
    if (!exchange(relay, connection))
        return VERDICT_RESET;
    if (server->ended && (client->ended || server->shut) && !has_unsent(connection))
        return VERDICT_CLOSE;
    pass_on_end(client, server);
    pass_on_end(server, client);
    if (server->ended)
        return client->shut ? rest_until(relay, connection->since + HALF_CLOSED_MS) : VERDICT_REST;
    return connection->backend->serving ? VERDICT_REST : move_if_safe(relay, connection);
}

static enum verdict advance_parked(struct relay *relay, struct connection *connection)
{
    struct peer *client = &connection->client;
    char byte;
    if (is_closing_down(relay) || (client->hung_up && recv(client->fd, &byte, 1, MSG_PEEK) <= 0))
        return VERDICT_CLOSE;
    if (!client->readable)
        return rest_until(relay, connection->since + PARKED_MS);
    connection->since = relay->now;
    connection->state = CONNECTION_WAITING;
    return VERDICT_AGAIN;
}

void connection_advance(struct relay *relay, struct connection *connection)
{
    static enum verdict (*const advance[])(struct relay *, struct connection *) = {
        [CONNECTION_WAITING] = advance_waiting,
        [CONNECTION_CONNECTING] = advance_connecting,
        [CONNECTION_OPEN] = advance_open,
        [CONNECTION_PARKED] = advance_parked,
    };
    enum verdict verdict;
    do
        verdict = advance[connection->state](relay, connection);
    while (verdict == VERDICT_AGAIN);
    if (verdict != VERDICT_REST)
        connection_close(relay, connection, verdict == VERDICT_RESET);
}

bool connection_is_busy(const struct relay *relay, const struct connection *connection)
{
    enum http_phase phase = http_framing_phase(&connection->http);
    if (phase == HTTP_UPGRADED)
        return false;
    if (has_unsent(connection))
        return true;
    if (connection->server.ended && phase != HTTP_OPAQUE)
        return false;
    if (phase == HTTP_OPAQUE || phase == HTTP_SILENT)
        return connection->client_spoke_last || relay->now - connection->since < OPAQUE_QUIET_MS;
    return phase == HTTP_BUSY;
}

void connection_open(struct relay *relay, int fd)
{
    struct connection *connection = xcalloc(1, sizeof *connection);
    connection->client = (struct peer){.connection = connection, .fd = fd, .writable = true};
    connection->server = (struct peer){.connection = connection, .fd = -1};
    connection->since = relay->now;
    DL_APPEND(relay->connections, connection);
    relay->connection_count++;
    connection->client.failed = !peer_watch(&connection->client, relay->epoll, EPOLL_CTL_ADD);
    connection_advance(relay, connection);
}

void connection_close(struct relay *relay, struct connection *connection, bool reset)
{
    peer_close(&connection->client, reset);
    peer_close(&connection->server, reset);
    leave_backend(connection, CONNECTION_WAITING);
    http_framing_free(&connection->http);
    DL_DELETE(relay->connections, connection);
    relay->connection_count--;
    free(connection);
}
