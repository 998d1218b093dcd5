/* What the relay needs of socket addresses. */
#pragma once

#include "src/base/buf.h"

#include <stdbool.h>
#include <stdint.h>

/* Starts to connect, without blocking. Returns the socket, or -1. */
int address_connect_loopback(int port, bool ipv6);
/* A hash of the client's IP address; false if it has none. */
bool address_hash_client(int fd, uint64_t *hash);
/* Appends the line of the PROXY protocol, version 1, that describes the client's connection. */
void address_write_proxy_line(int fd, struct buf *out);
