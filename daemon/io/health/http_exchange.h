/* The little HTTP that a health check needs. */
#pragma once

#include "src/base/buf.h"
#include "src/base/endpoint.h"

enum {
    HTTP_INCOMPLETE = 0,
    HTTP_MALFORMED = -1
};

void http_write_request(struct buf *out, const struct endpoint *server, const char *path);
/* The final status code in the start of a response, or one of the values above. */
int http_read_status(const char *response, size_t size);
