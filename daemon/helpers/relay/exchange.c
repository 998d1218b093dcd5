#include "daemon/helpers/relay/exchange.h"

#include "daemon/helpers/relay/dispatch.h"
#include "daemon/helpers/relay/headers.h"
#include "src/base/text.h"

#define COPY_MAX ((size_t)128 * 1024)

void exchange_clear(struct exchange *exchange)
{
    buf_free(&exchange->copy);
    *exchange = (struct exchange){0};
}

static enum verdict leave(struct relay *relay, struct connection *connection,
                          enum connection_state state)
{
    exchange_clear(&connection->exchange);
    if (state == CONNECTION_CLOSING)
        dispatch_drop_link(relay, connection);
    else if (connection->link)
        link_count_request(connection->link, false);
    return enter_state(relay, connection, state);
}

enum verdict exchange_refuse(struct relay *relay, struct connection *connection, const char *status)
{
    if (!connection->exchange.responding)
        buf_printf(&connection->client.unsent,
                   "HTTP/1.1 %s\r\nContent-Length: 0\r\nConnection: close\r\n\r\n", status);
    return leave(relay, connection, CONNECTION_CLOSING);
}

/* RFC 9110, 9.2.2. */
static bool is_idempotent(struct span method)
{
    return span_is(method, "GET") || span_is(method, "HEAD") || span_is(method, "OPTIONS") ||
           span_is(method, "PUT") || span_is(method, "DELETE") || span_is(method, "TRACE");
}

static void choose(const struct relay *relay, struct connection *connection,
                   const struct http_head *head)
{
    struct choice *choice = &connection->choice;
    dispatch_choose_by_connection(relay, connection);
    choice->by_requests = !connection->pinned && !head->upgrade;
    if (relay->cookie) {
        choice->hashed = false;
        choice->index = headers_read_cookie(head, relay->cookie);
    } else if (relay->ip_hash && connection->origin.trusted) {
        struct span address = headers_forwarded_address(head);
        choice->hashed |= address.length > 0;
        if (address.length > 0)
            choice->hash = text_hash(address.start, address.length);
    }
}

enum verdict exchange_begin(struct relay *relay, struct connection *connection,
                            const struct http_head *head)
{
    struct exchange *exchange = &connection->exchange;
    exchange->idempotent = is_idempotent(head->method);
    exchange->is_head = span_is(head->method, "HEAD");
    exchange->is_connect = span_is(head->method, "CONNECT");
    exchange->keep_alive = head->keep_alive;
    /*
     * A careless server takes a body that it did not read for the next request, or answers HEAD
     * with a body. Another client must never get what comes of that.
     */
    exchange->exclusive = !exchange->request.complete || exchange->is_head;
    connection->pinned |= relay->per_connection || headers_authenticate_connection(head);
    choose(relay, connection, head);
    if (connection->origin.local)
        buf_add(&exchange->copy, head->all.start, head->all.length);
    else
        headers_forward(&exchange->copy, head, connection->origin.host, connection->origin.trusted);
    exchange->hides_close = !head->keep_alive && !head->upgrade && !exchange->exclusive &&
                            !connection->pinned && !relay->cookie &&
                            headers_remove_close(&exchange->copy, head);
    exchange->keep_alive |= exchange->hides_close;
    peer_consume(&connection->client, head->all.length);
    if (connection->link)
        link_count_request(connection->link, true);
    return enter_state(relay, connection, CONNECTION_EXCHANGE);
}

static void commit(struct exchange *exchange)
{
    exchange->committed = true;
    buf_free(&exchange->copy);
}

/* Returns false if the body is malformed. */
static bool pass_request(struct connection *connection)
{
    struct exchange *exchange = &connection->exchange;
    struct peer *client = &connection->client, *server = &connection->link->peer;
    peer_flush(server);
    if (exchange->sent && (server->unsent.length > 0 || server->shut))
        return true;
    if (client->received.length == 0)
        peer_receive(client);
    struct span body = peer_received(client);
    ssize_t size = http_read_body(&exchange->request, body);
    if (size < 0)
        return false;
    if (!exchange->committed)
        buf_add(&exchange->copy, body.start, size);
    if (exchange->sent) {
        peer_write(server, body.start, size);
    } else {
        exchange->sent = true;
        exchange->link_mark = server->sent;
        peer_write(server, exchange->copy.data, exchange->copy.length);
    }
    peer_consume(client, size);
    if (exchange->copy.length > COPY_MAX)
        commit(exchange);
    if (client->ended && client->received.length == 0) {
        peer_shut(server);
        exchange->half_closed = server->shut;
    }
    return true;
}

static void count(struct relay *relay, const struct connection *connection, int status)
{
    struct request_counts *counts = &connection->link->backend->counts;
    counts->requests++;
    counts->client_errors += status / 100 == 4;
    counts->server_errors += status >= 500;
    counts->time += relay->now - connection->since;
    if (relay->next_counts == RELAY_NEVER)
        relay->next_counts = relay->now + RELAY_COUNTS_INTERVAL_MS;
}

/* The link has ended before the response has. */
static enum verdict recover(struct relay *relay, struct connection *connection)
{
    struct exchange *exchange = &connection->exchange;
    struct link *link = connection->link;
    if (exchange->responding && link->peer.broken)
        return connection->client.unsent.length > 0 ? VERDICT_REST : VERDICT_RESET;
    if (exchange->responding || exchange->half_closed)
        return leave(relay, connection, CONNECTION_CLOSING);
    bool unseen = link->reused && peer_closed_before(&link->peer, exchange->link_mark);
    if (!unseen)
        count(relay, connection, 502);
    if (exchange->committed || (!unseen && (!exchange->idempotent || exchange->retried)))
        return exchange_refuse(relay, connection, "502 Bad Gateway");
    if (!unseen) {
        exchange->retried = true;
        connection->choice.avoided_port = link->backend->port;
        connection->choice.avoid_until = relay->now + AVOID_MS;
    }
    dispatch_drop_link(relay, connection);
    exchange->sent = false;
    return enter_state(relay, connection, CONNECTION_EXCHANGE);
}

static enum verdict finish(struct relay *relay, struct connection *connection)
{
    struct link *link = connection->link;
    const struct peer *server = &link->peer;
    if (!connection->exchange.keep_alive || !connection->exchange.request.complete)
        return leave(relay, connection, CONNECTION_CLOSING);
    link->exclusive |= connection->exchange.exclusive;
    link_count_request(link, false);
    if (server->ended || server->shut || server->received.length > 0) {
        dispatch_drop_link(relay, connection);
    } else if (!connection->pinned) {
        link_release(relay, link, &connection->own);
        connection->link = NULL;
    }
    return leave(relay, connection,
                 connection->exchange.hides_close ? CONNECTION_CLOSING : CONNECTION_BETWEEN);
}

/* Returns how many of the received bytes are still to be passed on as they are. */
static size_t begin_response(struct relay *relay, struct connection *connection,
                             const struct http_head *head)
{
    struct exchange *exchange = &connection->exchange;
    struct link *link = connection->link;
    relay->speaks_http = exchange->responding = true;
    exchange->keep_alive &= head->keep_alive;
    exchange->streaming =
        !exchange->response.complete &&
        span_starts_with(http_find_field(head, "content-type"), "text/event-stream");
    if (exchange->streaming)
        link_count_request(link, false);
    if (exchange->hides_close)
        headers_add_close(&connection->client.unsent, head);
    else if (relay->cookie && connection->choice.index != link->backend->index)
        headers_set_cookie(&connection->client.unsent, head, relay->cookie, link->backend->index);
    else
        return head->all.length;
    peer_consume(&link->peer, head->all.length);
    return 0;
}

/* VERDICT_REST means that all which has been received is dealt with. */
static enum verdict pass_response(struct relay *relay, struct connection *connection)
{
    struct exchange *exchange = &connection->exchange;
    struct peer *client = &connection->client, *server = &connection->link->peer;
    size_t size = 0;
    while (!exchange->responding) {
        struct http_head head;
        enum http_result result = http_read_response(&exchange->response, peer_received(server),
                                                     exchange->is_head, &head);
        if (result == HTTP_PARTIAL)
            return VERDICT_REST;
        /* In a tunnel, a stranger's next request would pass with whatever it claims. */
        if (result != HTTP_READ)
            return connection->origin.trusted
                       ? leave(relay, connection, CONNECTION_TUNNEL)
                       : exchange_refuse(relay, connection, "502 Bad Gateway");
        connection->upgraded =
            head.status == 101 || (exchange->is_connect && head.status / 100 == 2);
        if (connection->upgraded || head.status >= 200)
            count(relay, connection, head.status);
        if (connection->upgraded)
            return leave(relay, connection, CONNECTION_TUNNEL);
        if (head.status >= 200) {
            size = begin_response(relay, connection, &head);
        } else {
            peer_write(client, head.all.start, head.all.length);
            peer_consume(server, head.all.length);
            exchange->response = (struct http_reader){0};
        }
    }
    struct span bytes = peer_received(server);
    ssize_t body =
        http_read_body(&exchange->response, (struct span){bytes.start + size, bytes.length - size});
    if (body < 0)
        return VERDICT_RESET;
    peer_write(client, bytes.start, size + body);
    peer_consume(server, size + body);
    peer_flush(client);
    return VERDICT_REST;
}

enum verdict exchange_advance(struct relay *relay, struct connection *connection)
{
    enum dispatch dispatched = dispatch(relay, connection);
    if (dispatched == DISPATCH_FAILED)
        return exchange_refuse(relay, connection, "503 Service Unavailable");
    if (dispatched == DISPATCH_WAITING)
        return VERDICT_REST;
    struct exchange *exchange = &connection->exchange;
    struct peer *client = &connection->client, *server = &connection->link->peer;
    if (!pass_request(connection))
        return exchange_refuse(relay, connection, "400 Bad Request");
    peer_flush(client);
    bool wants_response = !exchange->responding || !exchange->response.complete;
    if (client->unsent.length == 0 && server->received.length < HTTP_HEAD_MAX &&
        peer_receive(server) && wants_response) {
        commit(exchange);
        link_note_answer(connection->link);
        enum verdict verdict = pass_response(relay, connection);
        if (verdict != VERDICT_REST)
            return verdict;
        wants_response = !exchange->responding || !exchange->response.complete;
    }
    if (wants_response && server->ended)
        return recover(relay, connection);
    bool all_sent = exchange->request.complete && server->unsent.length == 0;
    if (!wants_response && (all_sent || server->ended || server->shut))
        return finish(relay, connection);
    bool may_send = !exchange->request.complete && server->unsent.length == 0 && !server->shut;
    bool more = (may_send && (client->readable || client->received.length > 0)) ||
                (wants_response && server->readable && client->unsent.length == 0) ||
                (client->hung_up && client->readable && client->received.length == 0 && all_sent &&
                 !server->shut);
    return more ? VERDICT_AGAIN : VERDICT_REST;
}
