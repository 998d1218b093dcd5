/*
 * Finds where an HTTP/1 message ends, with http-parser. That library is lenient, so a request that
 * a server might frame in another way is refused here.
 */
#pragma once

#include "daemon/helpers/relay/span.h"

#include <http_parser.h>
#include <sys/types.h>

#define HTTP_HEAD_MAX ((size_t)256 * 1024)

enum http_result {
    HTTP_READ,
    HTTP_PARTIAL,
    HTTP_UNDECIDED, /* it may yet become a request line */
    HTTP_FOREIGN,   /* it is no request line */
    HTTP_REFUSED,
    HTTP_TOO_LARGE,
};

/* For one message; zeroed is its start. */
struct http_reader {
    http_parser parser;
    size_t scanned; /* so much is known not to hold the end of the head */
    bool bodiless;
    bool complete;
    bool chunk_ended;
    char last; /* of the bytes around chunks */
};

/* Points into the bytes that were read. */
struct http_head {
    struct span all;
    struct span method;
    struct span fields; /* with the empty line */
    int status;
    bool keep_alive;
    bool upgrade;
};

struct http_field {
    struct span line;
    struct span name;
    struct span value;
};

/* Until a head is read, these two are given all of the message's bytes so far. */
enum http_result http_read_request(struct http_reader *reader, struct span bytes,
                                   struct http_head *head);
enum http_result http_read_response(struct http_reader *reader, struct span bytes, bool to_head,
                                    struct http_head *head);
/* How many of the next bytes belong to the message, or -1 if they are malformed. */
ssize_t http_read_body(struct http_reader *reader, struct span bytes);

bool http_next_field(struct span *fields, struct http_field *field);
/* Takes '_' for '-', as CGI and its heirs do. `name` is in lower case. */
bool http_field_is(const struct http_field *field, const char *name);
/* The value of the first field of that name; empty if there is none. */
struct span http_find_field(const struct http_head *head, const char *name);
