#include "src/os/inet_socket.h"

#include "src/os/file.h"

#include <errno.h>
#include <netdb.h>
#include <stdio.h>

static int bind_host(const char *host, int port, struct inet_binding binding)
{
    char service[16];
    snprintf(service, sizeof service, "%d", port);
    struct addrinfo hints = {.ai_socktype = binding.udp ? SOCK_DGRAM : SOCK_STREAM}, *found;
    if (getaddrinfo(host, service, &hints, &found) != 0 || !found)
        return -EADDRNOTAVAIL;
    /* For a name such as localhost, IPv4 is what more clients try. */
    const struct addrinfo *chosen = found;
    for (const struct addrinfo *other = found; other; other = other->ai_next)
        if (other->ai_family == AF_INET && chosen->ai_family != AF_INET)
            chosen = other;

    int fd = socket(chosen->ai_family, hints.ai_socktype | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);
    if (fd >= 0) {
        setsockopt(fd, SOL_SOCKET, SO_REUSEADDR, &(int){binding.reuse_address}, sizeof(int));
        setsockopt(fd, SOL_SOCKET, SO_REUSEPORT, &(int){binding.reuse_port}, sizeof(int));
        if (chosen->ai_family == AF_INET6)
            setsockopt(fd, IPPROTO_IPV6, IPV6_V6ONLY, &(int){binding.ipv6_only}, sizeof(int));
        if (bind(fd, chosen->ai_addr, chosen->ai_addrlen) < 0)
            fd_close(&fd);
    }
    int result = fd >= 0 ? fd : -errno;
    freeaddrinfo(found);
    return result;
}

int inet_socket_bind(const char *host, int port, struct inet_binding binding)
{
    if (host && *host)
        return bind_host(host, port, binding);
    int fd = bind_host("::", port, binding);
    return fd == -EAFNOSUPPORT || fd == -EADDRNOTAVAIL ? bind_host("0.0.0.0", port, binding) : fd;
}
