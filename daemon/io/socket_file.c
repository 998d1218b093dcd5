#include "daemon/io/socket_file.h"

#include "daemon/proc/credentials.h"
#include "src/os/file.h"
#include "src/os/unix_socket.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/socket.h>
#include <unistd.h>

static int64_t inode_at(const char *path)
{
    struct stat status;
    return lstat(path, &status) == 0 && S_ISSOCK(status.st_mode) ? (int64_t)status.st_ino : 0;
}

/* 0, or why it cannot be connected to. */
static int try_connect(const char *path)
{
    AUTO_CLOSE int test = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);
    return unix_socket_connect(test, path) || errno == EAGAIN ? 0 : errno;
}

static mode_t apply_mode(mode_t by_default, struct socket_mode mode)
{
    return ((mode.umask >= 0 ? ~(mode_t)mode.umask : by_default) | mode.extra) & ACCESSPERMS;
}

/*
 * Gives back what the daemon's umask took, which cannot be changed for one thread. It goes through
 * a descriptor, so that a link that is put in the file's place is not followed.
 */
static int64_t finish_file(const char *path, struct socket_mode mode)
{
    AUTO_CLOSE int file = open(path, O_PATH | O_NOFOLLOW | O_CLOEXEC);
    struct stat status;
    if (file < 0 || fstat(file, &status) < 0 || !S_ISSOCK(status.st_mode))
        return 0;
    mode_t wanted = apply_mode(status.st_mode, mode);
    if (wanted != (status.st_mode & ACCESSPERMS)) {
        char name[32];
        snprintf(name, sizeof name, "/proc/self/fd/%d", file);
        chmod(name, wanted);
    }
    return (int64_t)status.st_ino;
}

struct binding {
    struct socket_file *file;
    int fd;
    struct socket_mode mode;
    int result;
};

static void bind_as_owner(void *data)
{
    struct binding *binding = data;
    struct socket_file *file = binding->file;
    int64_t present = inode_at(file->path);
    if (present && present == file->inode) {
        binding->result = -EALREADY;
        return;
    }
    if (present && try_connect(file->path) == ECONNREFUSED)
        unlink(file->path);
    if (unix_socket_bind(binding->fd, file->path))
        file->inode = finish_file(file->path, binding->mode);
    else
        binding->result = -errno;
}

int socket_file_bind(struct socket_file *file, int fd, struct socket_mode mode, struct error *error)
{
    struct credentials owner;
    if (!credentials_resolve(&owner, file->user, file->group, error))
        return -EPERM;
    /* The file is made with the socket's mode, so it is never more open than it should be. */
    fchmod(fd, apply_mode(ACCESSPERMS, mode));
    struct binding binding = {file, fd, mode, 0};
    int result =
        credentials_run_as(&owner, true, bind_as_owner, &binding) ? binding.result : -errno;
    credentials_free(&owner);
    return result;
}

static void remove_as_owner(void *data)
{
    const struct socket_file *file = data;
    /* A newer file can have the same inode number, but then somebody listens on it. */
    if (inode_at(file->path) == file->inode && try_connect(file->path) != 0)
        unlink(file->path);
}

void socket_file_remove(struct socket_file *file)
{
    struct credentials owner;
    struct error ignored;
    if (file->inode <= 0 || file->owner_unknown ||
        !credentials_resolve(&owner, file->user, file->group, &ignored))
        return;
    credentials_run_as(&owner, false, remove_as_owner, file);
    credentials_free(&owner);
}

static char *copy(const char *text)
{
    return text ? xstrdup(text) : NULL;
}

struct socket_file socket_file_new(const char *path, const char *user, const char *group)
{
    return (struct socket_file){.path = copy(path), .user = copy(user), .group = copy(group)};
}

void socket_file_free(struct socket_file *file)
{
    free(file->path);
    free(file->user);
    free(file->group);
    *file = (struct socket_file){0};
}
