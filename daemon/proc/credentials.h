/* The user and groups that an app runs as. Looking them up can block: do it in the background. */
#pragma once

#include "src/base/error.h"

#include <sys/types.h>

struct credentials {
    bool change; /* false to stay as the daemon is */
    uid_t uid;
    gid_t gid;
    gid_t *groups;
    int group_count;
    char *user; /* NULL for a number with no account, like `home` */
    char *home;
};

/* Each of `user` and `group` is a name, a number or NULL. On failure there is nothing to free. */
bool credentials_resolve(struct credentials *credentials, const char *user, const char *group,
                         struct error *error);
void credentials_copy(struct credentials *copy, const struct credentials *credentials);
void credentials_free(struct credentials *credentials);

/*
 * For a background thread: calls `work` with the app's rights, not the daemon's. Where those
 * differ, that is in a child process that shares the daemon's memory while the thread waits for it.
 * Only with `share_descriptors` does it have the daemon's descriptors: leave that off to read files
 * whose contents the app gets to see, since a link can lead to /proc/self/fd. False, with errno, if
 * `work` could not be run.
 */
bool credentials_run_as(const struct credentials *credentials, bool share_descriptors,
                        void (*work)(void *data), void *data);
/* Or else that user could not reopen it, as /dev/stderr. Sets errno. */
bool credentials_give_pipe(const struct credentials *owner, int pipe);
/* The name of an account, allocated; or NULL. */
char *credentials_name_of(uid_t uid);
