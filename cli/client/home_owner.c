#include "cli/client/home_owner.h"

#include "src/os/home.h"
#include "src/os/path.h"

#include <errno.h>
#include <grp.h>
#include <pwd.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

static struct stat nearest_existing(void)
{
    struct stat status = {0};
    AUTO_FREE char *path = xstrdup(home_folder());
    while (lstat(path, &status) != 0 && strcmp(path, "/") != 0) {
        AUTO_FREE char *child = path;
        path = path_parent(child);
    }
    /* A user's link to a folder of root's must not make root work there for that user. */
    if (S_ISLNK(status.st_mode) && (status.st_uid == 0 || geteuid() != 0))
        stat(path, &status);
    return status;
}

uid_t home_owner(void)
{
    return nearest_existing().st_uid;
}

bool act_as_home_owner(struct error *error)
{
    if (geteuid() != 0)
        return true;
    struct stat home = nearest_existing();
    if (home.st_uid == 0)
        return true;
    const struct passwd *user = getpwuid(home.st_uid);
    gid_t group = user ? user->pw_gid : home.st_gid;
    if (user) {
        setenv("PM_HOME", home_folder(), true);
        setenv("HOME", user->pw_dir, true);
        setenv("USER", user->pw_name, true);
        setenv("LOGNAME", user->pw_name, true);
    }
    if ((user ? initgroups(user->pw_name, group) : setgroups(0, NULL)) != 0 || setgid(group) != 0 ||
        setuid(home.st_uid) != 0)
        return fail(error, "cannot act as user %u, who owns %s: %s", home.st_uid, home_folder(),
                    strerror(errno));
    return true;
}
