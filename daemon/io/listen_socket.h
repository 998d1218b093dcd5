/* The sockets that the daemon holds for apps. The loop opens and closes them by socket_jobs.h. */
#pragma once

#include "daemon/io/socket_file.h"
#include "src/base/json.h"

struct listen_request {
    struct socket_file file; /* with an absolute path, for a Unix socket */
    struct socket_mode mode;
    char *host; /* NULL or "" for every interface */
    int port;
    bool udp;
    bool ipv6_only;
    bool reuse_address; /* UDP only: TCP always has it */
};

struct listen_socket {
    int fd; /* non-blocking */
    struct socket_file file;
};

/* It can block. Returns a socket, or fails as socket_file_bind() does. */
int listen_socket_open(struct listen_request *request, struct error *error);

/* As ports_label(), or the path. Allocated. */
char *listen_socket_label(const struct listen_socket *socket);
/* 0 for a Unix socket. */
int listen_socket_port(const struct listen_socket *socket);
/* What Node's server.address() shows, or NULL for a Unix socket. */
json_t *listen_socket_node_address(const struct listen_socket *socket);

/*
 * The local address of `fd`, as text. A connection has the same as the socket that it was accepted
 * from, if need be with `any_host`. Allocated.
 */
char *listen_socket_address_key(int fd, bool any_host);
bool listen_socket_is_connection(int fd);
bool listen_socket_is_tcp_listener(int fd);

json_t *listen_socket_save(const struct listen_socket *socket);
bool listen_socket_restore(struct listen_socket *socket, const json_t *saved);
/* For one that was saved without the user and group that its file was made as. */
void listen_socket_assume_owner(struct listen_socket *socket, const char *user, const char *group);

/* A loopback TCP port that is free now, or -1. */
int listen_socket_free_port(void);
/* Both ends of a new loopback TCP connection. */
bool listen_socket_connected_pair(int ends[2]);
