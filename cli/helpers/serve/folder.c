#include "cli/helpers/serve/folder.h"

#include "src/base/text.h"
#include "src/os/file.h"
#include "src/os/path.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#define LINK_SIZE 32

bool folder_allows(const struct folder *folder, const char *path)
{
    for (size_t length; *path; path += length + (path[length] == '/')) {
        length = strcspn(path, "/");
        if (*path != '.' || length == 1)
            continue;
        AUTO_FREE char *name = xstrndup(path, length);
        if (text_equal(name, "..") || !(folder->serves_dotfiles || text_equal(name, ".well-known")))
            return false;
    }
    return true;
}

/* Asks the kernel where an open file is. Unlike realpath(), it cannot be raced. */
static bool locate(int fd, char link[LINK_SIZE], char place[PATH_MAX])
{
    snprintf(link, LINK_SIZE, "/proc/self/fd/%d", fd);
    ssize_t length = readlink(link, place, PATH_MAX - 1);
    if (length > 0)
        place[length] = '\0';
    return length > 0;
}

int folder_open(const struct folder *folder, const char *path, struct stat *status)
{
    AUTO_CLOSE int root = open(folder->path, O_PATH | O_DIRECTORY | O_CLOEXEC);
    if (root < 0)
        return -1;
    path += strspn(path, "/");
    /* O_PATH, since merely opening a device or a FIFO has effects. */
    AUTO_CLOSE int found = openat(root, *path ? path : ".", O_PATH | O_CLOEXEC);
    char link[LINK_SIZE];
    char root_place[PATH_MAX];
    char place[PATH_MAX];
    if (found < 0 || fstat(found, status) != 0 || !locate(root, link, root_place) ||
        !locate(found, link, place))
        return -1;
    const char *inside = path_below(root_place, place);
    if (!inside || !folder_allows(folder, inside) ||
        !(S_ISREG(status->st_mode) || S_ISDIR(status->st_mode))) {
        errno = EACCES;
        return -1;
    }
    return open(link, O_RDONLY | O_CLOEXEC);
}
