/*
 * Watches the bytes of a connection to tell where HTTP/1 exchanges end. It changes none of them,
 * and gives up for good on anything that a server might read in another way.
 */
#pragma once

#include "src/base/buf.h"

#include <stdbool.h>
#include <stdint.h>

enum http_phase {
    HTTP_SILENT,   /* no byte has passed */
    HTTP_BETWEEN,  /* every request has its whole response, and more may follow */
    HTTP_BUSY,     /* a request or a response is under way */
    HTTP_FINISHED, /* the last response has passed */
    HTTP_UPGRADED,
    HTTP_OPAQUE, /* another protocol, TLS included */
};

struct http_stream {
    enum http_part {
        HTTP_START_LINE,
        HTTP_HEADERS,
        HTTP_BODY,
        HTTP_BODY_TO_CLOSE,
        HTTP_CHUNK_SIZE,
        HTTP_CHUNK,
        HTTP_CHUNK_END,
        HTTP_TRAILERS,
    } part;
    uint64_t remaining; /* of the body or the chunk */
    struct buf line;    /* the start of a line whose end has yet to come */
    int status;
    bool has_length;
    bool chunked;
    bool persistent;
};

/* Zeroed is the start of a connection. */
struct http_framing {
    struct http_stream request;
    struct http_stream response;
    uint64_t head_requests; /* a bit for each unanswered request, the oldest lowest */
    unsigned unanswered;
    bool spoken;
    bool recognized;
    bool closing;
    bool upgraded;
    bool opaque;
};

void http_framing_from_client(struct http_framing *http, const char *bytes, size_t size);
void http_framing_from_server(struct http_framing *http, const char *bytes, size_t size);
enum http_phase http_framing_phase(const struct http_framing *http);
/* Whether the client has sent whole requests, and only the responses are missing. */
bool http_framing_awaits_response(const struct http_framing *http);
void http_framing_free(struct http_framing *http);
