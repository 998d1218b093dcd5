#include "src/os/file.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

void fd_close(int *fd)
{
    int cause = errno;
    if (*fd >= 0)
        close(*fd);
    *fd = -1;
    errno = cause;
}

bool fd_read_all(int fd, struct buf *out, size_t limit)
{
    for (size_t total = 0; total <= limit;) {
        size_t step = total < 4096 ? 4096 : 65536;
        ssize_t got = TEMP_FAILURE_RETRY(read(fd, buf_reserve(out, step), step));
        if (got <= 0)
            return got == 0;
        buf_commit(out, got);
        total += got;
    }
    errno = EFBIG;
    return false;
}

bool fd_write_all(int fd, const void *bytes, size_t size)
{
    for (size_t done = 0; done < size;) {
        ssize_t wrote = TEMP_FAILURE_RETRY(write(fd, (const char *)bytes + done, size - done));
        if (wrote < 0)
            return false;
        done += wrote;
    }
    return true;
}

bool file_read(const char *path, struct buf *out, size_t limit)
{
    AUTO_CLOSE int fd = open(path, O_RDONLY | O_CLOEXEC);
    return fd >= 0 && fd_read_all(fd, out, limit);
}

bool folder_create(const char *path, mode_t mode)
{
    if (mkdir(path, mode) == 0 || errno == EEXIST)
        return true;
    const char *slash = strrchr(path, '/');
    if (errno != ENOENT || !slash || slash == path)
        return false;
    AUTO_FREE char *parent = xstrndup(path, slash - path);
    return folder_create(parent, mode) && (mkdir(path, mode) == 0 || errno == EEXIST);
}

bool file_is_same(const struct stat *a, const struct stat *b)
{
    return a->st_dev == b->st_dev && a->st_ino == b->st_ino;
}

void file_copy_access(int fd, const struct stat *model)
{
    UNUSED int refused = fchown(fd, model->st_uid, model->st_gid);
    fchmod(fd, model->st_mode & ACCESSPERMS);
}
