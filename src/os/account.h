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
/* The name of an account, allocated; or NULL. */
char *credentials_name_of(uid_t uid);
