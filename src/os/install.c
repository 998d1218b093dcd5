#include "src/os/install.h"

#include "src/base/alloc.h"

#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static const char *program_folder(void)
{
    static char folder[PATH_MAX];
    if (!*folder && readlink("/proc/self/exe", folder, sizeof folder - 1) > 0)
        *strrchr(folder, '/') = '\0';
    return folder;
}

char *install_program(const char *name)
{
    return xasprintf("%s/%s", program_folder(), name);
}

char *install_helper(const char *name)
{
    return xasprintf("%s/%s/%s", program_folder(), HELPERS_FROM_BINDIR, name);
}
