/* One HTTP/1 request and its response. A request that follows it waits its turn. */
#pragma once

#include "daemon/helpers/relay/http.h"
#include "daemon/helpers/relay/relay.h"
#include "src/base/buf.h"

/* What a step of a connection comes to. */
enum verdict {
    VERDICT_REST,
    VERDICT_AGAIN, /* there may be more to do */
    VERDICT_CLOSE,
    VERDICT_RESET,
};

/* Zeroed between two of them. */
struct exchange {
    struct http_reader request;
    struct http_reader response;
    struct buf copy;    /* the request so far, while it could still be sent again */
    uint64_t link_mark; /* what the link had sent before this request */
    bool retried;       /* only once, since it may be the request that kills its instance */
    bool sent;          /* on the present link */
    bool committed;     /* it is too late to send it again */
    bool idempotent;
    bool is_head;
    bool is_connect;
    bool exclusive; /* its link is not to serve another client afterwards */
    bool keep_alive;
    bool hides_close; /* the client closes after it, but the link is kept for others */
    bool half_closed; /* the backend has been told that the client has finished */
    bool responding;  /* the head of the final response has passed */
    bool streaming;
};

/* Takes the head out of the client's received bytes. */
enum verdict exchange_begin(struct relay *relay, struct connection *connection,
                            const struct http_head *head);
enum verdict exchange_advance(struct relay *relay, struct connection *connection);
/* Answers in place of a backend, with a status such as "400 Bad Request", and closes. */
enum verdict exchange_refuse(struct relay *relay, struct connection *connection,
                             const char *status);
void exchange_clear(struct exchange *exchange);
