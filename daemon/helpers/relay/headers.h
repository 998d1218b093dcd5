/* The header fields that the relay reads or writes: the client's address, and the cookie. */
#pragma once

#include "daemon/helpers/relay/http.h"
#include "src/base/buf.h"

#include <stdint.h>

/*
 * Appends the head, with `address` as its X-Forwarded-For. Unless the client is `trusted`, whatever
 * it claims about its origin is replaced; a trusted one only gets the field if it has none.
 */
void headers_forward(struct buf *out, const struct http_head *head, const char *address,
                     bool trusted);
/* The address of the first client, as a proxy tells it; empty if it does not. */
struct span headers_forwarded_address(const struct http_head *head);
/* Whether it logs in the connection, rather than the request. */
bool headers_authenticate_connection(const struct http_head *head);
/* The instance that the cookie names, or -1. */
int64_t headers_read_cookie(const struct http_head *head, const char *name);
/* Appends the head of a response, with the cookie added. */
void headers_set_cookie(struct buf *out, const struct http_head *head, const char *name,
                        int64_t index);
/*
 * Takes a lone "Connection: close" out of `copy`, the copy of an HTTP/1.1 request's head. False if
 * it has none.
 */
bool headers_remove_close(struct buf *copy, const struct http_head *head);
/* Appends a response's head, changed to say that the connection closes. */
void headers_add_close(struct buf *out, const struct http_head *head);
