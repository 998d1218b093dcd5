#include "daemon/helpers/relay/address.h"

#include "src/base/ip_range.h"
#include "src/os/file.h"
#include "src/os/socket_name.h"

#include <arpa/inet.h>
#include <errno.h>
#include <netinet/tcp.h>
#include <string.h>

union address {
    struct sockaddr any;
    struct sockaddr_in v4;
    struct sockaddr_in6 v6;
};

/*
 * Takes the address that the stranger has connected to, which is this machine's but not loopback.
 * Across families there is none such, and 127.0.0.2 is at least not the one that servers trust.
 */
static bool bind_as_stranger(int fd, bool ipv6, int stranger)
{
    struct socket_name local = {0};
    socket_name_get(stranger, false, &local);
    union address source = {.any.sa_family = ipv6 ? AF_INET6 : AF_INET};
    if (ipv6 && (inet_pton(AF_INET6, local.host, &source.v6.sin6_addr) != 1 ||
                 IN6_IS_ADDR_LINKLOCAL(&source.v6.sin6_addr)))
        return true;
    int on = 1;
    setsockopt(fd, IPPROTO_IP, IP_BIND_ADDRESS_NO_PORT, &on, sizeof on);
    if (!ipv6 && (inet_pton(AF_INET, local.host, &source.v4.sin_addr) != 1 ||
                  source.v4.sin_addr.s_addr == htonl(INADDR_LOOPBACK)))
        source.v4.sin_addr.s_addr = htonl(INADDR_LOOPBACK + 1);
    return bind(fd, &source.any, sizeof source) == 0;
}

int address_connect_loopback(int port, bool ipv6, int stranger)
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
    if ((stranger >= 0 && !bind_as_stranger(fd, ipv6, stranger)) ||
        (connect(fd, &address.any, sizeof address) != 0 && errno != EINPROGRESS))
        fd_close(&fd);
    return fd;
}

void address_identify(int fd, const json_t *proxies, struct origin *origin)
{
    struct socket_name client = {0};
    /* A client that has reset has no address any more, though its request can still be read. */
    bool is_unix = !socket_name_get(fd, true, &client) &&
                   !socket_name_get(fd, false, &(struct socket_name){0});
    memcpy(origin->host, client.host, sizeof origin->host);
    origin->trusted = origin->local =
        is_unix || strncmp(client.host, "127.", 4) == 0 || strcmp(client.host, "::1") == 0;
    for (size_t i = 0; i < json_array_size(proxies) && !origin->trusted; i++) {
        const char *range = json_string_value(json_array_get(proxies, i));
        origin->trusted = range && ip_range_contains(range, client.host);
    }
}
