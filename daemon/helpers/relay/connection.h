/* A client's connection, and the backend that it has for the moment. */
#pragma once

#include "daemon/helpers/relay/peer.h"
#include "daemon/helpers/relay/relay.h"

struct connection {
    enum connection_state {
        CONNECTION_WAITING, /* for a backend; the client's bytes stay in its socket */
        CONNECTION_CONNECTING,
        CONNECTION_OPEN,
        CONNECTION_PARKED, /* between HTTP requests, with no backend until the next one */
    } state;
    struct peer client;
    struct peer server;
    struct backend *backend;
    struct http_framing http;
    int64_t since; /* the last traffic, or the start of the wait */
    bool client_spoke_last;
    bool ipv6;
    bool tried_both_families;
    bool has_events;
    struct connection *prev;
    struct connection *next;
};

void connection_open(struct relay *relay, int fd);
/* Does whatever can be done now, and may free the connection. */
void connection_advance(struct relay *relay, struct connection *connection);
/* Whether stopping its backend now would cut work short. */
bool connection_is_busy(const struct relay *relay, const struct connection *connection);
void connection_close(struct relay *relay, struct connection *connection, bool reset);
