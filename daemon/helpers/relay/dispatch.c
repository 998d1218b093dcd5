#include "daemon/helpers/relay/dispatch.h"

#include "src/base/text.h"
#include "src/os/socket_name.h"

#include <sys/epoll.h>
#include <sys/socket.h>

enum verdict enter_state(const struct relay *relay, struct connection *connection,
                         enum connection_state state)
{
    connection->state = state;
    connection->since = relay->now;
    return VERDICT_AGAIN;
}

enum verdict rest_until(struct relay *relay, int64_t deadline)
{
    if (relay->now >= deadline)
        return VERDICT_CLOSE;
    relay_review_by(relay, deadline);
    return VERDICT_REST;
}

void dispatch_drop_link(struct relay *relay, struct connection *connection)
{
    if (connection->link)
        link_close(relay, connection->link, false);
    connection->link = NULL;
}

void dispatch_choose_by_connection(const struct relay *relay, struct connection *connection)
{
    const char *host = connection->origin.host;
    connection->choice = (struct choice){.index = -1, .hashed = relay->ip_hash && *host};
    if (connection->choice.hashed)
        connection->choice.hash = text_hash(host, strlen(host));
}

/* Otherwise the headers or the PROXY line tell who it is, and are believed from loopback. */
static bool is_stranger(const struct relay *relay, const struct connection *connection)
{
    return !connection->origin.local && !relay->proxy_protocol &&
           connection->state != CONNECTION_EXCHANGE;
}

static enum dispatch take_link(struct relay *relay, struct connection *connection)
{
    bool last_call = relay_is_closing_down(relay);
    int64_t deadline = connection->since + relay->wait;
    struct backend *backend =
        relay->now > deadline
            ? NULL
            : backends_choose(&relay->backends, &connection->choice, last_call, relay->now);
    if (!backend) {
        if (relay->backends.serving_count > 0)
            relay_review_by(relay, relay->now + AVOID_MS);
        return last_call || rest_until(relay, deadline) != VERDICT_REST ? DISPATCH_FAILED
                                                                        : DISPATCH_WAITING;
    }
    bool is_request = connection->state == CONNECTION_EXCHANGE;
    struct link *link = is_request ? link_reuse(relay, backend, connection->own, connection) : NULL;
    connection->link = link ? link : link_new(backend, connection);
    link_count_request(connection->link, is_request);
    /* Only in its own family is there an address for it that is not loopback. */
    if (is_stranger(relay, connection))
        connection->link->ipv6 = strchr(connection->origin.host, ':') != NULL;
    return DISPATCH_READY;
}

/* Returns false if the backend has refused. */
static bool try_to_connect(struct relay *relay, struct connection *connection)
{
    struct link *link = connection->link;
    struct peer *server = &link->peer;
    if (server->fd < 0) {
        server->fd =
            address_connect_loopback(link->backend->port, link->ipv6,
                                     is_stranger(relay, connection) ? connection->client.fd : -1);
        server->failed = server->fd < 0 || !peer_watch(server, relay->epoll, EPOLL_CTL_ADD);
    }
    /* A server may greet and reset at once; only a refusal leaves nothing to read. */
    char byte;
    return !server->failed || (server->fd >= 0 && recv(server->fd, &byte, 1, MSG_PEEK) > 0);
}

/* Nothing has been sent yet, so another address or backend can have it all. */
static void try_elsewhere(struct relay *relay, struct connection *connection)
{
    struct link *link = connection->link;
    if (link->tried_both_families) {
        link->backend->avoid_until = relay->now + AVOID_MS;
        dispatch_drop_link(relay, connection);
    } else {
        peer_close(&link->peer, false);
        link->ipv6 = !link->ipv6;
        link->tried_both_families = true;
    }
}

static void note_connected(const struct relay *relay, struct connection *connection)
{
    struct link *link = connection->link;
    link->connected = true;
    if (!is_stranger(relay, connection))
        link->backend->ipv6 = link->ipv6;
    if (relay->proxy_protocol) {
        link->exclusive = true;
        proxy_line_write(&link->peer.unsent, connection->client.fd, true);
    }
}

enum dispatch dispatch(struct relay *relay, struct connection *connection)
{
    for (;;) {
        enum dispatch taken = connection->link ? DISPATCH_READY : take_link(relay, connection);
        if (taken != DISPATCH_READY || connection->link->connected)
            return taken;
        if (!try_to_connect(relay, connection))
            try_elsewhere(relay, connection);
        else if (!connection->link->backend->serving && !relay_is_closing_down(relay))
            dispatch_drop_link(relay, connection);
        else if (connection->link->peer.writable)
            note_connected(relay, connection);
        else
            return DISPATCH_WAITING;
    }
}
