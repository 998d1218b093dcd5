#include "daemon/io/log/device.h"

#include "src/base/text.h"
#include "src/os/file.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <poll.h>
#include <unistd.h>

static bool stdio_is_joined;

void log_device_inspect_stdio(void)
{
    struct stat out, error;
    stdio_is_joined = fstat(STDOUT_FILENO, &out) == 0 && fstat(STDERR_FILENO, &error) == 0 &&
                      file_is_same(&out, &error);
}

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
    return stdio_is_joined ? STDOUT_FILENO : STDERR_FILENO;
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

ssize_t log_device_write(int fd, const char *bytes, size_t size, int patience_ms)
{
    /* A pipe or socket that polls as writable takes PIPE_BUF bytes without blocking. */
    struct stat file;
    if (size > PIPE_BUF && !(fcntl(fd, F_GETFL) & O_NONBLOCK) && fstat(fd, &file) == 0 &&
        !S_ISREG(file.st_mode))
        size = PIPE_BUF;
    while (
        TEMP_FAILURE_RETRY(poll(&(struct pollfd){.fd = fd, .events = POLLOUT}, 1, patience_ms))) {
        ssize_t wrote = write(fd, bytes, size);
        if (wrote >= 0 || errno != EAGAIN)
            return wrote;
        poll(NULL, 0, 1); /* a terminal can poll as writable and have too little room */
        if (patience_ms == 0)
            break;
        patience_ms -= patience_ms > 0;
    }
    errno = EAGAIN;
    return -1;
}
