#include "daemon/io/log/daemon_log.h"

#include "daemon/io/log/rotate.h"
#include "src/base/date_format.h"
#include "src/os/clock.h"
#include "src/os/file.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <poll.h>
#include <stdlib.h>
#include <unistd.h>

static char *log_path;
static struct log_rotation rotation;

static void become_stderr(int fd)
{
    if (fd < 0 || fd == STDERR_FILENO)
        return;
    dup2(fd, STDERR_FILENO);
    close(fd);
}

void daemon_log_reopen(void)
{
    if (log_path)
        become_stderr(log_open(log_path));
}

void daemon_log_to_file(const char *path, int64_t max_size, int64_t retain)
{
    free(log_path);
    log_path = xstrdup(path);
    rotation = (struct log_rotation){.max_size = max_size, .retain = retain};
    daemon_log_reopen();
}

const char *daemon_log_path(void)
{
    return log_path;
}

static void make_room(size_t size)
{
    struct stat file;
    if (!log_path || fstat(STDERR_FILENO, &file) < 0 || !S_ISREG(file.st_mode))
        return;
    if (file.st_nlink == 0) {
        daemon_log_reopen();
    } else if (rotation.max_size > 0 && file.st_size > 0 &&
               file.st_size + (int64_t)size > rotation.max_size) {
        int fd = fcntl(STDERR_FILENO, F_DUPFD_CLOEXEC, 3);
        log_rotate(&fd, log_path, rotation.retain);
        become_stderr(fd);
    }
}

/* A pipe or socket that polls as writable takes PIPE_BUF bytes without blocking. */
static void add_escaped(struct buf *line, const char *text)
{
    for (; *text && line->length < PIPE_BUF - 16; text++) {
        const unsigned char *at = (const unsigned char *)text;
        if (at[0] == 0xC2 && at[1] >= 0x80 && at[1] < 0xA0)
            buf_printf(line, "\\u%04x", (unsigned char)*++text);
        else if (at[0] < 0x20 || at[0] == 0x7F)
            buf_printf(line, "\\x%02x", at[0]);
        else
            buf_add_char(line, *text);
    }
    buf_add_str(line, *text ? "...\n" : "\n");
}

void daemon_log(const char *format, ...)
{
    int cause = errno;
    va_list args;
    va_start(args, format);
    AUTO_FREE char *text = xvasprintf(format, args);
    va_end(args);

    AUTO_BUF struct buf line = {0};
    date_format(&line, DATE_FORMAT_SECONDS ".SSSZ ", clock_wall_ms());
    add_escaped(&line, text);
    make_room(line.length);
    /* Better to lose a line than to wait for a reader that is stuck. */
    if (poll(&(struct pollfd){.fd = STDERR_FILENO, .events = POLLOUT}, 1, 0) > 0)
        fd_write_all(STDERR_FILENO, line.data, line.length);
    errno = cause;
}
