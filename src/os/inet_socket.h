/* TCP and UDP sockets, bound as Node binds them. */
#pragma once

#include <stdbool.h>

struct inet_binding {
    bool udp;
    bool ipv6_only;
    bool reuse_address;
    bool reuse_port;
};

/* A `host` of NULL or "" is every interface. Returns a non-blocking socket, or minus errno. */
int inet_socket_bind(const char *host, int port, struct inet_binding binding);
