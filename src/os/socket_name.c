#include "src/os/socket_name.h"

#include <arpa/inet.h>
#include <string.h>

bool socket_name_get(int fd, bool remote, struct socket_name *named)
{
    union {
        struct sockaddr_in6 v6;
        struct sockaddr_in v4;
        struct sockaddr any;
    } address = {0};
    socklen_t size = sizeof address;
    if (remote ? getpeername(fd, &address.any, &size) : getsockname(fd, &address.any, &size))
        return false;
    named->port = ntohs(address.v4.sin_port);
    if (address.any.sa_family == AF_INET)
        return inet_ntop(AF_INET, &address.v4.sin_addr, named->host, sizeof named->host);
    if (address.any.sa_family != AF_INET6)
        return false;
    const struct in6_addr *v6 = &address.v6.sin6_addr;
    bool mapped = IN6_IS_ADDR_V4MAPPED(v6);
    return inet_ntop(mapped ? AF_INET : AF_INET6, v6->s6_addr + (mapped ? 12 : 0), named->host,
                     sizeof named->host);
}

void proxy_line_write(struct buf *out, int fd, bool accepted)
{
    struct socket_name client, server;
    if (socket_name_get(fd, accepted, &client) && socket_name_get(fd, !accepted, &server))
        buf_printf(out, "PROXY TCP%d %s %s %d %d\r\n", strchr(client.host, ':') ? 6 : 4,
                   client.host, server.host, client.port, server.port);
    else
        buf_add_str(out, "PROXY UNKNOWN\r\n");
}
