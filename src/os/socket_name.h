/* The two ends of a TCP connection, as text. */
#pragma once

#include "src/base/buf.h"

#include <netinet/in.h>
#include <stdbool.h>

struct socket_name {
    char host[INET6_ADDRSTRLEN];
    int port;
};

/* An IPv4 client of a dual-stack listener is given as plain IPv4. */
bool socket_name_get(int fd, bool remote, struct socket_name *named);
/* Appends the line of the PROXY protocol, version 1, for a connection accepted or made. */
void proxy_line_write(struct buf *out, int fd, bool accepted);
