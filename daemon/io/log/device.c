#include "daemon/io/log/device.h"

#include "src/base/text.h"
#include "src/os/clock.h"
#include "src/os/file.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <poll.h>
#include <stdlib.h>
#include <unistd.h>

static bool is_one_of(const char *path, const char *a, const char *b, const char *c)
{
    return text_equal(path, a) || text_equal(path, b) || text_equal(path, c);
}

int log_device_stdio_number(const char *path)
{
    if (is_one_of(path, "/dev/stdout", "/dev/fd/1", "/proc/self/fd/1"))
        return STDOUT_FILENO;
    if (!is_one_of(path, "/dev/stderr", "/dev/fd/2", "/proc/self/fd/2"))
        return -1;
    struct stat out, error;
    bool joined = fstat(STDOUT_FILENO, &out) == 0 && fstat(STDERR_FILENO, &error) == 0 &&
                  file_is_same(&out, &error);
    return joined ? STDOUT_FILENO : STDERR_FILENO;
}

/*
 * O_NONBLOCK on a copy would also hit whoever shares the original, so a pipe or terminal is opened
 * anew. That cannot be done to a socket, nor to another user's pipe, as in many containers.
 */
int log_device_open_stdio(int number)
{
    struct stat file;
    int fd = -1;
    if (fstat(number, &file) == 0 && !S_ISREG(file.st_mode))
        fd = open(number == STDOUT_FILENO ? "/proc/self/fd/1" : "/proc/self/fd/2",
                  O_WRONLY | O_NONBLOCK | O_NOCTTY | O_CLOEXEC);
    return fd >= 0 ? fd : fcntl(number, F_DUPFD_CLOEXEC, 3);
}

struct log_device *log_device_new(int fd)
{
    struct stat file;
    struct log_device *device = xcalloc(1, sizeof *device);
    device->may_block =
        !(fcntl(fd, F_GETFL) & O_NONBLOCK) && fstat(fd, &file) == 0 && !S_ISREG(file.st_mode);
    return device;
}

void log_device_free(struct log_device *device)
{
    if (device)
        buf_free(&device->backlog);
    free(device);
}

void log_device_add(struct log_device *device, const char *bytes, size_t size)
{
    if (device->backlog.length == 0)
        device->progress_ms = clock_steady_ms();
    buf_add(&device->backlog, bytes, size);
    device->accepted += size;
}

static ssize_t write_some(const struct log_device *device, int fd, const char *bytes, size_t size)
{
    if (!device->may_block)
        return write(fd, bytes, size);
    if (poll(&(struct pollfd){.fd = fd, .events = POLLOUT}, 1, 0) > 0)
        return write(fd, bytes, size < PIPE_BUF ? size : PIPE_BUF);
    errno = EAGAIN;
    return -1;
}

bool log_device_send(struct log_device *device, int fd)
{
    struct buf *backlog = &device->backlog;
    size_t sent = 0;
    ssize_t wrote = 0;
    while (sent < backlog->length &&
           (wrote = write_some(device, fd, backlog->data + sent, backlog->length - sent)) > 0)
        sent += wrote;
    if (sent > 0)
        device->progress_ms = clock_steady_ms();
    buf_consume(backlog, sent);
    return wrote >= 0 || errno == EAGAIN || errno == EINTR;
}
