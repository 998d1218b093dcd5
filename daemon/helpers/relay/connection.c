#include "daemon/helpers/relay/connection.h"

#include "daemon/helpers/relay/dispatch.h"
#include "daemon/helpers/relay/tunnel.h"

#include <stdlib.h>
#include <sys/epoll.h>
#include <utlist.h>

#define STEPS_PER_TURN 16
/* How long to wait for a client to show that it speaks HTTP. */
#define UNDECIDED_MS 250
/* These stand in for the timeouts of a backend, which does not see a client between requests. */
#define IDLE_MS ((int64_t)15 * 60 * 1000)
#define HEAD_MS ((int64_t)60 * 1000)
#define CLOSING_MS ((int64_t)30 * 1000)

/* Gives a silent client a link, in case the server speaks first. */
static enum verdict await_greeting(struct relay *relay, struct connection *connection)
{
    struct link *link = connection->link;
    if (link && link->connected && !link->peer.readable && !link->backend->serving) {
        dispatch_drop_link(relay, connection);
        connection->since = relay->now;
    }
    if (!connection->link && relay_is_closing_down(relay))
        return connection->client.received.length > 0
                   ? rest_until(relay, connection->since + HEAD_MS)
                   : VERDICT_CLOSE;
    if (!connection->link && relay->speaks_http &&
        rest_until(relay, connection->since + UNDECIDED_MS) == VERDICT_REST)
        return VERDICT_REST;
    enum dispatch dispatched = dispatch(relay, connection);
    if (dispatched != DISPATCH_READY)
        return dispatched == DISPATCH_WAITING ? VERDICT_REST : VERDICT_CLOSE;
    peer_flush(&connection->link->peer);
    return connection->link->peer.readable ? enter_state(relay, connection, CONNECTION_TUNNEL)
                                           : VERDICT_REST;
}

static enum verdict advance_new(struct relay *relay, struct connection *connection)
{
    struct peer *client = &connection->client;
    bool was_silent = client->received.length == 0;
    if (peer_receive(client) && was_silent)
        connection->since = relay->now;
    if (client->received.length == 0 && client->ended && relay->speaks_http)
        return VERDICT_CLOSE;
    struct http_head head;
    enum http_result result =
        http_read_request(&(struct http_reader){0}, peer_received(client), &head);
    if (result != HTTP_UNDECIDED && result != HTTP_FOREIGN) {
        /* A link that was made before the request was known may not be the one for it. */
        if (relay->speaks_http || relay->ip_hash || !connection->origin.local)
            dispatch_drop_link(relay, connection);
        return enter_state(relay, connection, CONNECTION_BETWEEN);
    }
    bool spoken = client->received.length > 0;
    int64_t patience = relay->speaks_http ? HEAD_MS : UNDECIDED_MS;
    if (result == HTTP_FOREIGN || client->ended ||
        (spoken && rest_until(relay, connection->since + patience) != VERDICT_REST))
        return enter_state(relay, connection, CONNECTION_TUNNEL);
    if (client->readable)
        return VERDICT_AGAIN;
    return spoken && relay->speaks_http ? VERDICT_REST : await_greeting(relay, connection);
}

static enum verdict advance_between(struct relay *relay, struct connection *connection)
{
    struct peer *client = &connection->client;
    struct link *link = connection->link;
    if (link && (!link->backend->serving || link->peer.readable))
        dispatch_drop_link(relay, connection);
    peer_flush(client);
    if (client->unsent.length > 0)
        return rest_until(relay, connection->since + IDLE_MS);
    if (client->received.length == 0 && peer_receive(client))
        connection->since = relay->now;
    /* Some clients send an empty line after a body. */
    peer_consume(client, strspn(buf_str(&client->received), "\r\n"));
    struct http_head head;
    switch (http_read_request(&connection->exchange.request, peer_received(client), &head)) {
    case HTTP_READ:
        return exchange_begin(relay, connection, &head);
    case HTTP_FOREIGN:
    case HTTP_REFUSED:
        return exchange_refuse(relay, connection, "400 Bad Request");
    case HTTP_TOO_LARGE:
        return exchange_refuse(relay, connection, "431 Request Header Fields Too Large");
    default:
        break;
    }
    if (peer_receive(client))
        return VERDICT_AGAIN;
    bool idle = client->received.length == 0;
    if (client->ended || (idle && relay_is_closing_down(relay)))
        return VERDICT_CLOSE;
    return rest_until(relay, connection->since + (idle ? IDLE_MS : HEAD_MS));
}

/* To close with bytes unread would reset, and the client could lose the response. */
static enum verdict advance_closing(struct relay *relay, struct connection *connection)
{
    struct peer *client = &connection->client;
    peer_consume(client, client->received.length);
    peer_flush(client);
    peer_shut(client);
    if (peer_read(client).length > 0 && relay->now < connection->since + CLOSING_MS)
        return VERDICT_AGAIN;
    if (client->ended && client->shut)
        return VERDICT_CLOSE;
    return rest_until(relay, connection->since + (client->shut ? CLOSING_MS : IDLE_MS));
}

void connection_advance(struct relay *relay, struct connection *connection)
{
    static enum verdict (*const advance[])(struct relay *, struct connection *) = {
        [CONNECTION_NEW] = advance_new,           [CONNECTION_BETWEEN] = advance_between,
        [CONNECTION_EXCHANGE] = exchange_advance, [CONNECTION_TUNNEL] = tunnel_advance,
        [CONNECTION_CLOSING] = advance_closing,
    };
    enum verdict verdict = VERDICT_AGAIN;
    for (int steps = 0; verdict == VERDICT_AGAIN && steps < STEPS_PER_TURN; steps++) {
        verdict = advance[connection->state](relay, connection);
        if (connection->client.failed || connection->client.broken)
            verdict = VERDICT_RESET;
    }
    /* The others get a turn. A socket that is full raises no event, so a review must do it. */
    if (verdict == VERDICT_AGAIN) {
        peer_watch(&connection->client, relay->epoll, EPOLL_CTL_MOD);
        if (connection->link && connection->link->connected)
            peer_watch(&connection->link->peer, relay->epoll, EPOLL_CTL_MOD);
        relay_review_by(relay, relay->now + UNDECIDED_MS);
    } else if (verdict != VERDICT_REST) {
        connection_close(relay, connection, verdict == VERDICT_RESET);
    }
}

enum work connection_work(const struct relay *relay, const struct connection *connection)
{
    if (connection->state == CONNECTION_TUNNEL)
        return tunnel_work(relay, connection);
    return connection->exchange.streaming && connection->link->backend->patient ? WORK_STREAM
                                                                                : WORK_BUSY;
}

void connection_open(struct relay *relay, int fd)
{
    struct connection *connection = xcalloc(1, sizeof *connection);
    connection->client = (struct peer){.connection = connection, .fd = fd, .writable = true};
    connection->since = relay->now;
    address_identify(fd, relay->trusted, &connection->origin);
    dispatch_choose_by_connection(relay, connection);
    DL_APPEND(relay->connections, connection);
    relay->connection_count++;
    connection->client.failed = !peer_watch(&connection->client, relay->epoll, EPOLL_CTL_ADD);
    connection_advance(relay, connection);
}

void connection_close(struct relay *relay, struct connection *connection, bool reset)
{
    peer_close(&connection->client, reset);
    if (connection->link)
        link_close(relay, connection->link, reset);
    struct link *link, *next;
    DL_FOREACH_SAFE (connection->own, link, next)
        link_close(relay, link, false);
    exchange_clear(&connection->exchange);
    DL_DELETE(relay->connections, connection);
    relay->connection_count--;
    free(connection);
}
