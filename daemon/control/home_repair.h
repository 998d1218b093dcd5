/* Opens the home to the socket's group, and puts it back when it is removed. In the background. */
#pragma once

#include <stdbool.h>
#include <sys/types.h>

#define NO_GROUP ((gid_t)-1)

struct home_repair_hooks {
    /* Once: the group has been looked up, and the home is open to it and watched. */
    void (*ready)(gid_t group);
    /* Between these two, another socket may take the number FD_CONTROL at any moment. */
    void (*repairing)(void);
    void (*repaired)(void);
};

/* `group` may be NULL. Both arguments must last. */
void home_repair_start(const char *group, const struct home_repair_hooks *hooks);
