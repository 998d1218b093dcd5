/* What the relay needs of socket addresses. */
#pragma once

#include "src/base/json.h"

#include <netinet/in.h>
#include <stdbool.h>

/* Who is at the other end of a client's socket. */
struct origin {
    char host[INET6_ADDRSTRLEN]; /* empty on a Unix socket */
    bool local;                  /* by loopback or a Unix socket */
    bool trusted;                /* local, or a known proxy: its forwarding headers are believed */
};

/* `proxies` lists addresses and ranges. */
void address_identify(int fd, const json_t *proxies, struct origin *origin);
/*
 * Starts to connect, without blocking. Returns the socket, or -1. Unless `stranger` is -1, it is
 * the socket of a client that must not pass for a local one.
 */
int address_connect_loopback(int port, bool ipv6, int stranger);
