#include "daemon/helpers/relay/address.h"

#include "src/base/text.h"
#include "src/os/file.h"

#include <arpa/inet.h>
#include <errno.h>
#include <netinet/tcp.h>
#include <string.h>

union address {
    struct sockaddr any;
    struct sockaddr_in v4;
    struct sockaddr_in6 v6;
};

struct named_address {
    char host[INET6_ADDRSTRLEN];
    int port;
};

int address_connect_loopback(int port, bool ipv6)
{
    union address address = {.v4 = {.sin_family = AF_INET,
                                    .sin_port = htons(port),
                                    .sin_addr.s_addr = htonl(INADDR_LOOPBACK)}};
    if (ipv6)
        address.v6 = (struct sockaddr_in6){
            .sin6_family = AF_INET6, .sin6_port = htons(port), .sin6_addr = in6addr_loopback};
    int fd = socket(address.any.sa_family, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);
    if (fd < 0)
        return -1;
    int on = 1;
    setsockopt(fd, IPPROTO_TCP, TCP_NODELAY, &on, sizeof on);
    if (connect(fd, &address.any, sizeof address) != 0 && errno != EINPROGRESS)
        fd_close(&fd);
    return fd;
}

/* An IPv4 client of a dual-stack listener is given as plain IPv4. */
static bool name_address(int fd, bool remote, struct named_address *named)
{
    union address address = {0};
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

bool address_hash_client(int fd, uint64_t *hash)
{
    struct named_address client;
    if (!name_address(fd, true, &client))
        return false;
    *hash = text_hash(client.host, strlen(client.host));
    return true;
}

void address_write_proxy_line(int fd, struct buf *out)
{
    struct named_address client;
    struct named_address local;
    if (name_address(fd, true, &client) && name_address(fd, false, &local))
        buf_printf(out, "PROXY TCP%d %s %s %d %d\r\n", strchr(client.host, ':') ? 6 : 4,
                   client.host, local.host, client.port, local.port);
    else
        buf_add_str(out, "PROXY UNKNOWN\r\n");
}
