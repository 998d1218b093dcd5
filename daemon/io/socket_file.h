/*
 * The files of apps' Unix sockets. All of this can block, and is done with the rights of the app's
 * `user` and `group`, which may be NULL.
 */
#pragma once

#include "src/base/error.h"

#include <stdint.h>

struct socket_file {
    char *path;    /* NULL for a socket that has none */
    int64_t inode; /* of the file that was made; 0 for none */
    char *user;
    char *group;
    bool owner_unknown; /* the journal of an older daemon did not say */
};

struct socket_mode {
    int umask; /* -1 for the daemon's */
    int extra; /* permissions that it gets regardless */
};

/*
 * Binds `fd` to the path, in place of a file that nobody listens on, and sets the inode. Returns 0
 * or a negative errno: -EALREADY if the inode that it has is still there. `error` is set only if
 * there is more to say than that.
 */
int socket_file_bind(struct socket_file *file, int fd, struct socket_mode mode,
                     struct error *error);
/* For a socket that has been shut down. It leaves a file that has taken its place. */
void socket_file_remove(struct socket_file *file);

/* These two do not block. */
struct socket_file socket_file_new(const char *path, const char *user, const char *group);
void socket_file_free(struct socket_file *file);
