/* An HTTP server for GET and HEAD, on libmicrohttpd. */
#pragma once

#include "src/base/endpoint.h"

#include <microhttpd.h>

struct http_request {
    struct MHD_Connection *connection;
    const char *path;  /* still percent-encoded */
    const char *query; /* with its "?", or "" */
};

struct http_reply {
    unsigned status;
    struct MHD_Response *response;
};

typedef struct http_reply http_handler_fn(void *data, const struct http_request *request);

/* No host means every interface. With `shared`, other sockets that ask for it can join in. */
int http_listen(const struct endpoint *address, bool shared, struct error *error);
/* Whether something listens there already. */
bool http_is_taken(const struct endpoint *address);
/* Serves until SIGINT or SIGTERM, and then until the requests under way are answered. */
bool http_serve(int listener, http_handler_fn *handler, void *data, struct error *error);

/* NULL when the request has none. */
const char *http_header(const struct http_request *request, const char *name);
struct http_reply http_reply_text(unsigned status, const char *type, const char *text);
/* The status and its reason phrase, as plain text. */
struct http_reply http_reply_status(unsigned status);
