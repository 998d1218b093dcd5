#include "daemon/io/spool.h"

#include "daemon/keeper/descriptors.h"

#include <errno.h>
#include <sys/mman.h>
#include <sys/sendfile.h>
#include <sys/stat.h>
#include <unistd.h>

bool spool_add(struct spool *spool, const char *bytes, size_t size)
{
    size_t before = spool->size;
    int fd = spool->size > 0 ? spool->fd : memfd_create("pm-spool", MFD_CLOEXEC);
    if (fd < 0)
        return false;
    if (pwrite(fd, bytes, size, (off_t)spool->size) == (ssize_t)size) {
        spool->fd = fd;
        spool->size += size;
    }
    if (spool->size == 0)
        close(fd);
    return spool->size > before;
}

void spool_read(const struct spool *spool, struct buf *out)
{
    if (spool->size > 0 &&
        pread(spool->fd, buf_reserve(out, spool->size), spool->size, 0) == (ssize_t)spool->size)
        buf_commit(out, spool->size);
}

bool spool_send(struct spool *spool, int socket, size_t end)
{
    if (spool->sent == end)
        return true;
    ssize_t size = sendfile(socket, spool->fd, NULL, end - spool->sent);
    if (size < 0)
        return false;
    spool->sent += size;
    errno = EAGAIN;
    return spool->sent == end;
}

void spool_clear(struct spool *spool)
{
    if (spool->size > 0)
        close(spool->fd);
    *spool = (struct spool){0};
}

json_t *spool_save(const struct spool *spool)
{
    if (spool->size == 0)
        return NULL;
    json_t *saved = json_object();
    json_put_int(saved, "fd", spool->fd);
    json_put_int(saved, "identity", descriptors_identity(spool->fd));
    json_put_int(saved, "size", (int64_t)spool->size);
    return saved;
}

bool spool_restore(struct spool *spool, const json_t *saved)
{
    int fd =
        descriptors_claim((int)json_get_int(saved, "fd", -1), json_get_int(saved, "identity", 0));
    struct stat status;
    if (fd < 0 || fstat(fd, &status) < 0)
        return true;
    *spool = (struct spool){fd, json_get_int(saved, "size", 0), lseek(fd, 0, SEEK_CUR)};
    return (size_t)status.st_size == spool->size;
}
