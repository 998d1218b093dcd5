#include "daemon/io/listen_socket.h"

#include "daemon/keeper/descriptors.h"
#include "daemon/proc/ports.h"
#include "src/os/file.h"
#include "src/os/inet_socket.h"
#include "src/os/unix_socket.h"

#include <arpa/inet.h>
#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/un.h>
#include <unistd.h>

#define SOCKET_FLAGS (SOCK_CLOEXEC | SOCK_NONBLOCK)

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

static int64_t socket_file_inode(const char *path)
{
    struct stat status;
    return lstat(path, &status) == 0 && S_ISSOCK(status.st_mode) ? (int64_t)status.st_ino : -1;
}

static void remove_if_stale(const char *path)
{
    if (socket_file_inode(path) < 0)
        return;
    AUTO_CLOSE int test = socket(AF_UNIX, SOCK_STREAM | SOCKET_FLAGS, 0);
    if (!unix_socket_connect(test, path) && errno == ECONNREFUSED)
        unlink(path);
}

struct path_binding {
    const struct listen_request *request;
    int fd;
    int cause;
};

static void bind_as_owner(void *data)
{
    struct path_binding *binding = data;
    remove_if_stale(binding->request->path);
    binding->cause = unix_socket_bind(binding->fd, binding->request->path) ? 0 : errno;
}

static int bind_path(const struct listen_request *request)
{
    struct path_binding binding = {request, socket(AF_UNIX, SOCK_STREAM | SOCKET_FLAGS, 0), 0};
    if (binding.fd < 0)
        return -errno;
    mode_t own_umask = umask(0777);
    umask((request->umask >= 0 ? (mode_t)request->umask : own_umask) & ~request->extra_mode);
    if (!credentials_run_as(request->owner, true, bind_as_owner, &binding))
        binding.cause = errno;
    umask(own_umask);
    if (binding.cause != 0)
        fd_close(&binding.fd);
    return binding.cause != 0 ? -binding.cause : binding.fd;
}

int listen_socket_open(struct listen_socket *socket, const struct listen_request *request)
{
    struct inet_binding binding = {
        .udp = request->udp,
        .ipv6_only = request->ipv6_only,
        .reuse_address = !request->udp || request->reuse_address,
    };
    int fd = request->path ? bind_path(request)
                           : inet_socket_bind(request->host, request->port, binding);
    if (fd < 0)
        return fd;
    if (!request->udp && listen(fd, SOMAXCONN) < 0) {
        fd_close(&fd);
        return -errno;
    }
    *socket = (struct listen_socket){.fd = fd};
    if (request->path) {
        socket->path = xstrdup(request->path);
        socket->file_inode = socket_file_inode(request->path);
    }
    return 0;
}

bool listen_socket_file_is_gone(const struct listen_socket *socket)
{
    return socket->path && socket_file_inode(socket->path) != socket->file_inode;
}

void listen_socket_close(struct listen_socket *socket)
{
    if (socket->path && !listen_socket_file_is_gone(socket))
        unlink(socket->path);
    if (!socket->path && socket_option(socket->fd, SO_TYPE) == SOCK_STREAM)
        shutdown(socket->fd, SHUT_RD);
    fd_close(&socket->fd);
    free(socket->path);
    socket->path = NULL;
}

int listen_socket_port(const struct listen_socket *socket)
{
    return socket->path ? 0 : ntohs(address_of(socket->fd).v4.sin_port);
}

char *listen_socket_label(const struct listen_socket *socket)
{
    if (socket->path)
        return xstrdup(socket->path);
    union address address = address_of(socket->fd);
    return ports_label(address.any.sa_family, host_of(&address), ntohs(address.v4.sin_port),
                       socket_option(socket->fd, SO_TYPE) == SOCK_DGRAM);
}

bool listen_socket_accepted(const struct listen_socket *socket, int connection)
{
    if (socket_option(connection, SO_ACCEPTCONN) != 0 ||
        socket_option(connection, SO_TYPE) != SOCK_STREAM)
        return false;
    union address ours = address_of(socket->fd), theirs = address_of(connection);
    if (ours.any.sa_family != theirs.any.sa_family)
        return false;
    if (socket->path)
        return memcmp(ours.local.sun_path, theirs.local.sun_path, sizeof ours.local.sun_path) == 0;
    size_t size = ours.any.sa_family == AF_INET6 ? sizeof(struct in6_addr) : sizeof(struct in_addr);
    return ours.v4.sin_port == theirs.v4.sin_port &&
           (memcmp(host_of(&ours), &in6addr_any, size) == 0 ||
            memcmp(host_of(&ours), host_of(&theirs), size) == 0);
}

json_t *listen_socket_node_address(const struct listen_socket *socket)
{
    if (socket->path)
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
    json_put_str(saved, "path", socket->path);
    json_put_int(saved, "file_inode", socket->file_inode);
    return saved;
}

bool listen_socket_restore(struct listen_socket *socket, const json_t *saved)
{
    int fd =
        descriptors_claim((int)json_get_int(saved, "fd", -1), json_get_int(saved, "identity", 0));
    if (fd < 0)
        return false;
    const char *path = json_get_str(saved, "path");
    *socket = (struct listen_socket){fd, path ? xstrdup(path) : NULL,
                                     json_get_int(saved, "file_inode", 0)};
    return true;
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
