/* Binds the sockets that the daemon holds for apps. */
#pragma once

#include "daemon/proc/credentials.h"
#include "src/base/json.h"

struct listen_request {
    const char *path; /* absolute, for a Unix socket; else NULL */
    const char *host; /* NULL or "" for every interface */
    int port;
    bool udp;
    bool ipv6_only;
    bool reuse_address; /* UDP only: TCP always has it */
    int umask;          /* for the socket file; -1 for the daemon's */
    int extra_mode;     /* permissions that it gets regardless */
    const struct credentials *owner;
};

struct listen_socket {
    int fd; /* non-blocking */
    char *path;
    int64_t file_inode;
};

/* Returns 0 or a negative errno, and then there is nothing to close. */
int listen_socket_open(struct listen_socket *socket, const struct listen_request *request);
/* Frees the address even if other processes hold copies, and removes the socket's file. */
void listen_socket_close(struct listen_socket *socket);
bool listen_socket_file_is_gone(const struct listen_socket *socket);

/* As ports_label(), or the path. Allocated. */
char *listen_socket_label(const struct listen_socket *socket);
/* 0 for a Unix socket. */
int listen_socket_port(const struct listen_socket *socket);
/* Whether `connection` was accepted from it. */
bool listen_socket_accepted(const struct listen_socket *socket, int connection);
/* What Node's server.address() shows, or NULL for a Unix socket. */
json_t *listen_socket_node_address(const struct listen_socket *socket);

json_t *listen_socket_save(const struct listen_socket *socket);
bool listen_socket_restore(struct listen_socket *socket, const json_t *saved);

/* A loopback TCP port that is free now, or -1. */
int listen_socket_free_port(void);
/* Both ends of a new loopback TCP connection. */
bool listen_socket_connected_pair(int ends[2]);
