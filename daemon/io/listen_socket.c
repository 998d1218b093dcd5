#include "daemon/io/listen_socket.h"

#include "daemon/keeper/descriptors.h"
#include "daemon/proc/ports.h"
#include "src/os/file.h"
#include "src/os/inet_socket.h"

#include <arpa/inet.h>
#include <errno.h>
#include <string.h>
#include <sys/un.h>

union address {
    struct sockaddr any;
    struct sockaddr_in v4;
    struct sockaddr_in6 v6;
    struct sockaddr_un local;
};

static union address address_of(int fd)
{
    union address address;
    memset(&address, 0, sizeof address);
    getsockname(fd, &address.any, &(socklen_t){sizeof address});
    return address;
}

static const void *host_of(const union address *address)
{
    return address->any.sa_family == AF_INET6 ? (const void *)&address->v6.sin6_addr
                                              : (const void *)&address->v4.sin_addr;
}

static int socket_option(int fd, int option)
{
    int value = -1;
    getsockopt(fd, SOL_SOCKET, option, &value, &(socklen_t){sizeof value});
    return value;
}

static int bind_path(struct listen_request *request, struct error *error)
{
    int fd = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);
    int result = fd < 0 ? -errno : socket_file_bind(&request->file, fd, request->mode, error);
    if (result < 0)
        fd_close(&fd);
    return result < 0 ? result : fd;
}

int listen_socket_open(struct listen_request *request, struct error *error)
{
    struct inet_binding binding = {
        .udp = request->udp,
        .ipv6_only = request->ipv6_only,
        .reuse_address = !request->udp || request->reuse_address,
    };
    int fd = request->file.path ? bind_path(request, error)
                                : inet_socket_bind(request->host, request->port, binding);
    if (fd >= 0 && !request->udp && listen(fd, SOMAXCONN) < 0) {
        fd_close(&fd);
        return -errno;
    }
    return fd;
}

int listen_socket_port(const struct listen_socket *socket)
{
    return socket->file.path ? 0 : ntohs(address_of(socket->fd).v4.sin_port);
}

char *listen_socket_label(const struct listen_socket *socket)
{
    if (socket->file.path)
        return xstrdup(socket->file.path);
    union address address = address_of(socket->fd);
    return ports_label(address.any.sa_family, host_of(&address), ntohs(address.v4.sin_port),
                       socket_option(socket->fd, SO_TYPE) == SOCK_DGRAM);
}

char *listen_socket_address_key(int fd, bool any_host)
{
    union address address = address_of(fd);
    int family = address.any.sa_family;
    if (family != AF_INET && family != AF_INET6) {
        /* An abstract name begins with a NUL. */
        const char *name = address.local.sun_path;
        return xasprintf("%c%.*s", *name ? *name : '@', (int)sizeof address.local.sun_path - 1,
                         name + 1);
    }
    char host[INET6_ADDRSTRLEN];
    inet_ntop(family, any_host ? &in6addr_any : host_of(&address), host, sizeof host);
    return xasprintf("%s %d", host, ntohs(address.v4.sin_port));
}

bool listen_socket_is_connection(int fd)
{
    return socket_option(fd, SO_ACCEPTCONN) == 0 && socket_option(fd, SO_TYPE) == SOCK_STREAM;
}

bool listen_socket_is_tcp_listener(int fd)
{
    return socket_option(fd, SO_ACCEPTCONN) == 1 && socket_option(fd, SO_PROTOCOL) == IPPROTO_TCP;
}

json_t *listen_socket_node_address(const struct listen_socket *socket)
{
    if (socket->file.path)
        return NULL;
    union address address = address_of(socket->fd);
    char host[INET6_ADDRSTRLEN];
    inet_ntop(address.any.sa_family, host_of(&address), host, sizeof host);
    return json_pack("{s:s,s:s,s:i}", "address", host, "family",
                     address.any.sa_family == AF_INET6 ? "IPv6" : "IPv4", "port",
                     ntohs(address.v4.sin_port));
}

json_t *listen_socket_save(const struct listen_socket *socket)
{
    json_t *saved = json_object();
    json_put_int(saved, "fd", socket->fd);
    json_put_int(saved, "identity", descriptors_identity(socket->fd));
    json_put_str(saved, "path", socket->file.path);
    json_put_int(saved, "file_inode", socket->file.inode);
    if (socket->file.path && !socket->file.owner_unknown) {
        json_t *owner = json_object();
        json_put_str(owner, "user", socket->file.user);
        json_put_str(owner, "group", socket->file.group);
        json_put(saved, "owner", owner);
    }
    return saved;
}

bool listen_socket_restore(struct listen_socket *socket, const json_t *saved)
{
    int fd =
        descriptors_claim((int)json_get_int(saved, "fd", -1), json_get_int(saved, "identity", 0));
    if (fd < 0)
        return false;
    const json_t *owner = json_object_get(saved, "owner");
    socket->fd = fd;
    socket->file = socket_file_new(json_get_str(saved, "path"), json_get_str(owner, "user"),
                                   json_get_str(owner, "group"));
    socket->file.inode = json_get_int(saved, "file_inode", 0);
    socket->file.owner_unknown = !owner;
    return true;
}

void listen_socket_assume_owner(struct listen_socket *socket, const char *user, const char *group)
{
    if (!socket->file.owner_unknown)
        return;
    struct socket_file known = socket_file_new(socket->file.path, user, group);
    known.inode = socket->file.inode;
    socket_file_free(&socket->file);
    socket->file = known;
}

int listen_socket_free_port(void)
{
    AUTO_CLOSE int fd = inet_socket_bind(NULL, 0, (struct inet_binding){.reuse_address = true});
    return fd >= 0 ? ntohs(address_of(fd).v4.sin_port) : -1;
}

bool listen_socket_connected_pair(int ends[2])
{
    AUTO_CLOSE int listener =
        inet_socket_bind("127.0.0.1", 0, (struct inet_binding){.reuse_address = true});
    if (listener < 0 || listen(listener, 1) < 0)
        return false;
    union address address = address_of(listener);
    ends[0] = socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0);
    ends[1] = connect(ends[0], &address.any, sizeof address.v4) == 0
                  ? accept4(listener, NULL, NULL, SOCK_CLOEXEC)
                  : -1;
    if (ends[1] < 0)
        fd_close(&ends[0]);
    return ends[1] >= 0;
}
