#include "src/os/home.h"

#include "src/base/alloc.h"
#include "src/os/path.h"

#include <pwd.h>
#include <stdlib.h>
#include <unistd.h>

static const char *user_folder(void)
{
    const char *folder = getenv("HOME");
    if (folder && *folder)
        return folder;
    const struct passwd *user = getpwuid(getuid());
    return user ? user->pw_dir : "/";
}

const char *home_folder(void)
{
    static char *folder;
    if (folder)
        return folder;
    const char *chosen = getenv("PM_HOME");
    AUTO_FREE char *here = path_current();
    folder =
        chosen && *chosen ? path_join(here ? here : "/", chosen) : path_join(user_folder(), ".pm");
    return folder;
}

char *home_path(const char *name)
{
    return path_join(home_folder(), name);
}
