#include "daemon/helpers/relay/tunnel.h"

#include "daemon/helpers/relay/dispatch.h"

/* A stop takes an unknown protocol for idle this long after the server's last word. */
#define QUIET_MS 3000
/* Stands in for a timeout of a backend that is no longer there to apply it. */
#define HALF_CLOSED_MS ((int64_t)60 * 1000)

/* Returns whether there may be more to read. */
static bool forward(struct relay *relay, struct peer *from, struct peer *to)
{
    uint64_t sent = to->sent;
    peer_flush(to);
    peer_write(to, from->received.data, from->received.length);
    peer_consume(from, from->received.length);
    struct span bytes = to->unsent.length == 0 && !to->shut ? peer_read(from) : (struct span){0};
    peer_write(to, bytes.start, bytes.length);
    if (to->sent != sent) {
        from->connection->since = relay->now;
        from->connection->client_spoke_last = from == &from->connection->client;
    }
    return bytes.length > 0 && from->readable;
}

enum verdict tunnel_advance(struct relay *relay, struct connection *connection)
{
    enum dispatch dispatched = dispatch(relay, connection);
    if (dispatched != DISPATCH_READY)
        return dispatched == DISPATCH_WAITING ? VERDICT_REST : VERDICT_CLOSE;
    struct peer *client = &connection->client, *server = &connection->link->peer;
    /* A server that has failed may have answered first, and that is still to be passed on. */
    bool more = forward(relay, server, client);
    more |= forward(relay, client, server);
    if (client->broken || client->failed || (server->ended && server->broken))
        return VERDICT_RESET;
    if (server->ended && (client->ended || server->shut) && client->unsent.length == 0 &&
        server->unsent.length == 0)
        return VERDICT_CLOSE;
    if (client->ended)
        peer_shut(server);
    if (server->ended)
        peer_shut(client);
    if (more)
        return VERDICT_AGAIN;
    return client->shut ? rest_until(relay, connection->since + HALF_CLOSED_MS) : VERDICT_REST;
}

enum work tunnel_work(const struct relay *relay, const struct connection *connection)
{
    const struct link *link = connection->link;
    if (link->backend->patient)
        return WORK_STREAM;
    bool busy = connection->client.unsent.length > 0 || link->peer.unsent.length > 0 ||
                connection->client_spoke_last || relay->now - connection->since < QUIET_MS;
    return busy && !connection->upgraded ? WORK_BUSY : WORK_NONE;
}
