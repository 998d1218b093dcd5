/* A client's connection, and the link to a backend that it has for the moment. */
#pragma once

#include "daemon/helpers/relay/address.h"
#include "daemon/helpers/relay/exchange.h"
#include "daemon/helpers/relay/link.h"

struct connection {
    enum connection_state {
        CONNECTION_NEW,      /* its protocol is not known yet */
        CONNECTION_BETWEEN,  /* HTTP, until the next head is whole */
        CONNECTION_EXCHANGE, /* one request and its response */
        CONNECTION_TUNNEL,   /* bytes pass unread */
        CONNECTION_CLOSING,  /* the last response is on its way */
    } state;
    struct peer client;
    struct origin origin;
    struct link *link;
    struct link *own; /* idle links that are only for this client */
    struct choice choice;
    struct exchange exchange;
    int64_t since; /* the start of the state or of the wait; in a tunnel, the last traffic */
    bool pinned;   /* it keeps its link between requests */
    bool upgraded;
    bool client_spoke_last;
    bool has_events;
    struct connection *prev;
    struct connection *next;
};

void connection_open(struct relay *relay, int fd);
/* Does whatever can be done now, and may free the connection. */
void connection_advance(struct relay *relay, struct connection *connection);
/* What stopping the backend of its link now would cut short. */
enum work connection_work(const struct relay *relay, const struct connection *connection);
void connection_close(struct relay *relay, struct connection *connection, bool reset);
