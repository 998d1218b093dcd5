#include "src/os/unix_socket.h"

#include "src/os/file.h"
#include "src/os/path.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/un.h>

static bool use_address(int fd, const char *path, bool binding)
{
    struct sockaddr_un address = {.sun_family = AF_UNIX};
    const size_t room = sizeof address.sun_path;
    AUTO_CLOSE int folder = -1;
    size_t length = snprintf(address.sun_path, room, "%s", path);
    if (length >= room && *path != '@') {
        AUTO_FREE char *parent = path_parent(path);
        folder = open(parent, O_PATH | O_DIRECTORY | O_CLOEXEC);
        if (folder < 0)
            return false;
        length = snprintf(address.sun_path, room, "/proc/self/fd/%d/%s", folder, path_name(path));
    }
    /* A name of the full length is padded with NULs, which are written as in /proc/net/unix. */
    bool padded = *path == '@' && length == room;
    for (size_t last = room - 1; padded && last > 0 && path[last] == '@'; last--)
        address.sun_path[last] = '\0';
    if (length >= room && !padded) {
        errno = ENAMETOOLONG;
        return false;
    }
    if (*path == '@')
        address.sun_path[0] = '\0';
    socklen_t size = offsetof(struct sockaddr_un, sun_path) + length;
    const struct sockaddr *generic = (const struct sockaddr *)&address;
    return (binding ? bind(fd, generic, size) : connect(fd, generic, size)) == 0;
}

bool unix_socket_bind(int fd, const char *path)
{
    return use_address(fd, path, true);
}

bool unix_socket_connect(int fd, const char *path)
{
    return use_address(fd, path, false);
}
