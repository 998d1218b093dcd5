/*
 * Binds and closes apps' sockets without blocking the loop. Work on one address is done in the
 * order asked, so a socket can be closed and at once bound again.
 */
#pragma once

#include "daemon/io/listen_socket.h"
#include "daemon/loop/loop.h"

/* After this long the disk is taken to hang, and a socket no longer counts as closing. */
#define SOCKET_CLOSE_TIMEOUT_MS 2000

/* One app's sockets whose files may still be there. */
struct closing_sockets {
    struct socket_job *jobs;
    loop_fn *closed; /* called with `owner`, if there is one, when a job has left the list */
    void *owner;
};

struct bind_result {
    int code;                    /* as from socket_file_bind() */
    struct error error;          /* "" unless there is more to say */
    struct listen_socket socket; /* for the callback to take over, if the code is 0 */
};

typedef void bound_fn(void *data, const struct bind_result *result);

/* Takes over the request's strings. `bound` is never called before this returns. */
struct socket_job *socket_bind(struct listen_request request, bound_fn *bound, void *data);
/* Its callback will not be called, and what it may have bound is closed. Clears `*job`. */
void socket_bind_cancel(struct socket_job **job, struct closing_sockets *closing);
/* Frees the address at once, even if other processes hold copies. The file goes later. */
void socket_close(struct listen_socket *socket, struct closing_sockets *closing);

/* The jobs go on, but no longer refer to the list. */
void closing_sockets_forget(struct closing_sockets *closing);
/* NULL if there are none. */
json_t *closing_sockets_save(const struct closing_sockets *closing);
void closing_sockets_restore(struct closing_sockets *closing, const json_t *saved);
