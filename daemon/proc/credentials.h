/* The user and groups that an app runs as. */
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
void credentials_free(struct credentials *credentials);

/* Until credentials_return(), files are reached with the app's rights, not the daemon's. */
void credentials_borrow(const struct credentials *credentials);
void credentials_return(const struct credentials *credentials);
/* Or else that user could not reopen it, as /dev/stderr. Sets errno. */
bool credentials_give_pipe(const struct credentials *owner, int pipe);

/* The account's name, or the number. Valid until the next call. */
const char *credentials_user_name(uid_t uid);
