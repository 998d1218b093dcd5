#include "src/os/trusted_file.h"

#include "src/os/file.h"
#include "src/os/path.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <linux/magic.h>
#include <linux/openat2.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/vfs.h>
#include <unistd.h>

#define ALWAYS (O_CLOEXEC | O_NOCTTY | O_NONBLOCK)
#define FOLDER (O_PATH | O_DIRECTORY)
#define FOLDER_MODE 0755
#define LINKS_MAX 40

/* Root resolves a path one part at a time, holding each folder open, so no part can be swapped. */
struct walk {
    int folder;
    char *path;
    char *rest; /* what is left of `path` */
    int links;
};

static int refuse(void)
{
    errno = ELOOP;
    return -1;
}

static bool others_can_add_to(const struct stat *folder)
{
    return folder->st_uid != 0 || (folder->st_mode & (S_IWGRP | S_IWOTH));
}

/* Whoever may rename in a folder can move even root's own link into place. */
static bool could_be_planted(const struct stat *link, const struct stat *folder)
{
    bool only_owners_rename = folder->st_uid == 0 && (folder->st_mode & S_ISVTX);
    return others_can_add_to(folder) &&
           !(only_owners_rename && link->st_uid == 0 && link->st_nlink == 1);
}

/* The count is read through the name: a link removed just after the open must not pass. */
static bool is_planted_hard_link(int folder, const char *name, int fd)
{
    struct stat opened, named, parent;
    if (fstat(fd, &opened) < 0 || fstat(folder, &parent) < 0)
        return true;
    if (S_ISDIR(opened.st_mode) || !others_can_add_to(&parent))
        return false;
    return fstatat(folder, name, &named, AT_SYMLINK_NOFOLLOW) < 0 || named.st_nlink != 1 ||
           !file_is_same(&named, &opened);
}

int trusted_open_at(int folder, const char *name, int flags, mode_t mode)
{
    int fd = openat(folder, name, (flags & ~O_TRUNC) | ALWAYS | O_NOFOLLOW, mode);
    if (fd < 0)
        return -1;
    if (geteuid() == 0 && is_planted_hard_link(folder, name, fd)) {
        close(fd);
        return refuse();
    }
    /* EINVAL: a device, which open() does not truncate either. */
    if ((flags & O_TRUNC) && ftruncate(fd, 0) < 0 && errno != EINVAL)
        fd_close(&fd);
    return fd;
}

static int open_folder_at(int folder, const char *name, bool create)
{
    int fd = openat(folder, name, FOLDER | O_NOFOLLOW | O_CLOEXEC);
    if (fd >= 0 || errno != ENOENT || !create)
        return fd;
    if (mkdirat(folder, name, FOLDER_MODE) < 0 && errno != EEXIST)
        return -1;
    return openat(folder, name, FOLDER | O_NOFOLLOW | O_CLOEXEC);
}

/* Puts `path` ahead of what is left to walk. */
static void walk_through(struct walk *walk, const char *path)
{
    char *joined = walk->rest ? xasprintf("%s/%s", path, walk->rest) : xstrdup(path);
    free(walk->path);
    walk->path = walk->rest = joined;
    if (*path == '/' || walk->folder < 0) {
        fd_close(&walk->folder);
        walk->folder = open(*path == '/' ? "/" : ".", FOLDER | O_CLOEXEC);
    }
}

/* Reads the link `name` if it may be followed. If it is no link, errno stays as it was. */
static bool read_trusted_link(struct walk *walk, const char *name, char target[PATH_MAX])
{
    int cause = errno;
    struct stat link, folder;
    AUTO_CLOSE int fd = openat(walk->folder, name, O_PATH | O_NOFOLLOW | O_CLOEXEC);
    if (fd < 0 || fstat(fd, &link) < 0 || fstat(walk->folder, &folder) < 0)
        return false;
    errno = S_ISLNK(link.st_mode) ? ELOOP : cause;
    if (!S_ISLNK(link.st_mode) || could_be_planted(&link, &folder) || ++walk->links > LINKS_MAX)
        return false;
    ssize_t length = readlinkat(fd, "", target, PATH_MAX - 1);
    if (length >= 0)
        target[length] = '\0';
    return length >= 0;
}

/* Only the kernel can follow a link like /proc/1/fd/1, which reads "pipe:[5]". */
static bool is_in_proc(int folder)
{
    struct statfs system;
    return fstatfs(folder, &system) == 0 && system.f_type == PROC_SUPER_MAGIC;
}

static int walk_to_end(struct walk *walk, int flags, mode_t mode)
{
    while (walk->folder >= 0) {
        const char *name = strsep(&walk->rest, "/");
        bool last = !walk->rest;
        if (!*name && !last)
            continue;
        int fd = last ? trusted_open_at(walk->folder, *name ? name : ".", flags, mode)
                      : open_folder_at(walk->folder, name, flags & O_CREAT);
        char target[PATH_MAX];
        if (fd >= 0 && !last) {
            close(walk->folder);
            walk->folder = fd;
        } else if (fd >= 0 || (errno != ELOOP && errno != ENOTDIR)) {
            return fd;
        } else if (!read_trusted_link(walk, name, target)) {
            return -1;
        } else if (last && is_in_proc(walk->folder)) {
            return openat(walk->folder, name, flags | ALWAYS, mode);
        } else {
            walk_through(walk, target);
        }
    }
    return -1;
}

/* Most paths have no link before their last part, and Linux 5.6 can vouch for that in one call. */
static const char *skip_plain_folders(struct walk *walk, const char *path)
{
    AUTO_FREE char *parent = path_parent(path);
    struct open_how how = {.flags = FOLDER | O_CLOEXEC, .resolve = RESOLVE_NO_SYMLINKS};
    walk->folder = (int)syscall(SYS_openat2, AT_FDCWD, parent, &how, sizeof how);
    return walk->folder >= 0 ? path_name(path) : path;
}

int trusted_open(const char *path, int flags, mode_t mode)
{
    if (geteuid() == 0) {
        struct walk walk = {.folder = -1};
        walk_through(&walk, skip_plain_folders(&walk, path));
        int fd = walk_to_end(&walk, flags, mode);
        fd_close(&walk.folder);
        free(walk.path);
        return fd;
    }
    int fd = open(path, flags | ALWAYS, mode);
    if (fd >= 0 || errno != ENOENT || !(flags & O_CREAT))
        return fd;
    AUTO_FREE char *parent = path_parent(path);
    return folder_create(parent, FOLDER_MODE) ? open(path, flags | ALWAYS, mode) : -1;
}

int trusted_open_parent(const char *path)
{
    AUTO_FREE char *parent = path_parent(path);
    return trusted_open(parent, FOLDER, 0);
}

const char *trusted_strerror(int cause)
{
    return cause == ELOOP && geteuid() == 0
               ? "the path has a link that another user could have planted; name the real path"
               : strerror(cause);
}
