/*
 * The daemon's lines wait for a background thread in a ring that it shares with the keeper, so the
 * last lines of a daemon that was killed are still written.
 */
#include "daemon/io/log/daemon_log.h"

#include "daemon/io/log/device.h"
#include "daemon/io/log/rotate.h"
#include "daemon/loop/background.h"
#include "src/base/date_format.h"
#include "src/os/clock.h"
#include "src/os/file.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <poll.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

#define RING_SIZE ((size_t)1024 * 1024)
#define QUEUE "the daemon's log"

/* The counts are of bytes since the ring was last empty. */
static struct ring {
    atomic_size_t written, added;
    char text[RING_SIZE];
} * ring;

static char *log_path;
static struct log_rotation rotation;
static _Thread_local bool is_loop_thread;
static bool is_writing;
static atomic_bool must_reopen;
static size_t lost_lines;

/* Writing, which may block */

static void become_stderr(int fd)
{
    if (fd < 0 || fd == STDERR_FILENO)
        return;
    dup2(fd, STDERR_FILENO);
    close(fd);
}

static void reopen(void)
{
    if (log_path)
        become_stderr(log_open(log_path));
}

static void make_room(size_t size)
{
    struct stat file;
    if (!log_path || fstat(STDERR_FILENO, &file) < 0 || !S_ISREG(file.st_mode))
        return;
    if (file.st_nlink == 0) {
        reopen();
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

PRINTF_LIKE(1, 0) static struct buf format_line(const char *format, va_list args)
{
    AUTO_FREE char *text = xvasprintf(format, args);
    struct buf line = {0};
    date_format(&line, DATE_FORMAT_SECONDS ".SSSZ ", clock_wall_ms());
    add_escaped(&line, text);
    return line;
}

/* Better to lose a line than to wait for a reader that is stuck. */
static void write_line(const char *line, size_t size)
{
    if (poll(&(struct pollfd){.fd = STDERR_FILENO, .events = POLLOUT}, 1, 0) > 0)
        fd_write_all(STDERR_FILENO, line, size);
}

/* Only the one background job rotates. */
static void write_ring(bool may_rotate)
{
    for (size_t at; ring && (at = ring->written) < ring->added;) {
        char line[PIPE_BUF];
        size_t size = 0;
        do
            line[size] = ring->text[(at + size) % RING_SIZE];
        while (line[size++] != '\n' && size < sizeof line);
        if (may_rotate)
            make_room(size);
        write_line(line, size);
        atomic_compare_exchange_strong(&ring->written, &at, at + size);
    }
}

static void write_in_background(UNUSED void *data)
{
    if (atomic_exchange(&must_reopen, false))
        reopen();
    write_ring(true);
}

/* The loop's side */

static void on_written(void *data);

static void write_soon(void)
{
    if (!is_writing)
        background_run(QUEUE, write_in_background, on_written, NULL);
    is_writing = true;
}

/* Starting again at the front keeps all pages but the first out of memory. */
static void rewind_ring(void)
{
    size_t page = (size_t)getpagesize();
    if (offsetof(struct ring, text) + ring->written > page)
        madvise((char *)ring + page, sizeof *ring - page, MADV_REMOVE);
    ring->added = 0;
    ring->written = 0;
}

static void on_written(UNUSED void *data)
{
    is_writing = false;
    if (must_reopen || ring->written < ring->added) {
        write_soon();
        return;
    }
    rewind_ring();
    size_t lost = lost_lines;
    lost_lines = 0;
    if (lost > 0)
        daemon_log("%zu lines of this log were dropped while it could not be written", lost);
}

static void add_to_ring(const struct buf *line)
{
    size_t at = ring->added;
    if (at + line->length - ring->written > RING_SIZE) {
        lost_lines++;
        return;
    }
    for (size_t i = 0; i < line->length; i++)
        ring->text[(at + i) % RING_SIZE] = line->data[i];
    ring->added = at + line->length;
    write_soon();
}

/* The interface */

void daemon_log_init(void)
{
    void *memory =
        mmap(NULL, sizeof *ring, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    ring = memory == MAP_FAILED ? NULL : memory;
}

void daemon_log_use_background(void)
{
    if (!ring)
        daemon_log_init();
    is_loop_thread = ring;
    /* The last daemon may have been killed while it rewound. */
    if (ring && ring->written > ring->added)
        rewind_ring();
}

void daemon_log_to_file(const char *path, int64_t max_size, int64_t retain)
{
    log_path = xstrdup(path);
    rotation = (struct log_rotation){.max_size = max_size, .retain = retain};
    reopen();
    log_device_inspect_stdio();
}

const char *daemon_log_path(void)
{
    return log_path;
}

void daemon_log_reopen(void)
{
    must_reopen = true;
    if (is_loop_thread)
        write_soon();
}

bool daemon_log_is_writing(int64_t patience_ms)
{
    return is_writing && background_queue_busy_ms(QUEUE) < patience_ms;
}

void daemon_log(const char *format, ...)
{
    int cause = errno;
    va_list args;
    va_start(args, format);
    AUTO_BUF struct buf line = format_line(format, args);
    va_end(args);
    if (is_loop_thread)
        add_to_ring(&line);
    else
        write_line(line.data, line.length);
    errno = cause;
}

void daemon_log_now(const char *format, ...)
{
    int cause = errno;
    va_list args;
    va_start(args, format);
    AUTO_BUF struct buf line = format_line(format, args);
    va_end(args);
    write_ring(false);
    write_line(line.data, line.length);
    errno = cause;
}
