#include "daemon/io/log/sink.h"

#include "daemon/io/log/compress.h"
#include "daemon/io/log/daemon_log.h"
#include "daemon/io/log/device.h"
#include "daemon/io/log/pipe.h"
#include "src/os/clock.h"
#include "src/os/file.h"
#include "src/os/trusted_file.h"

#include <errno.h>
#include <inttypes.h>
#include <unistd.h>
#include <uthash.h>

#define OPEN_FILES_MAX 32
#define SWEEP_MS 1000
#define READER_PATIENCE_MS 2000

struct log_sink {
    UT_hash_handle hh;
    struct log_device *device; /* NULL for a regular file */
    const struct log_writer *last_writer;
    int64_t size;    /* as we left it */
    int64_t dropped; /* since `trouble` began */
    int fd;
    int writers;
    int trouble; /* errno, from a failure until a write succeeds */
    bool mid_line;
    bool written;
    bool cannot_rotate; /* until the file is next opened */
    bool told_cannot_rotate;
    char path[];
};

static struct log_sink *sinks;
static struct log_sink *open_files[OPEN_FILES_MAX];
static size_t open_file_count;
static bool some_are_unused;
static bool stdio_is_patient;
static uv_timer_t sweep_timer;

/* Opening and closing */

static void close_files(void)
{
    while (open_file_count > 0)
        fd_close(&open_files[--open_file_count]->fd);
}

/* Unused sinks last until now, so that a restart finds its FIFO open and its trouble reported. */
static void sweep(UNUSED uv_timer_t *timer)
{
    close_files();
    if (!some_are_unused)
        return;
    some_are_unused = false;
    struct log_sink *sink, *next;
    HASH_ITER (hh, sinks, sink, next) {
        if (sink->writers > 0)
            continue;
        HASH_DEL(sinks, sink); // NOLINT(clang-analyzer-unix.Malloc): it misreads uthash
        fd_close(&sink->fd);
        log_device_free(sink->device);
        free(sink);
    }
}

static void sweep_soon(void)
{
    if (!uv_is_active((uv_handle_t *)&sweep_timer))
        uv_timer_start(&sweep_timer, sweep, SWEEP_MS, 0);
}

static bool open_sink(struct log_sink *sink)
{
    int stdio = log_device_stdio_number(sink->path);
    if (open_file_count == OPEN_FILES_MAX)
        close_files();
    sink->fd = stdio >= 0 ? log_device_open_stdio(stdio) : log_open(sink->path);
    if (sink->fd < 0 && (errno == EMFILE || errno == ENFILE) && open_file_count > 0) {
        close_files();
        return open_sink(sink);
    }
    struct stat file;
    if (sink->fd < 0 || fstat(sink->fd, &file) < 0)
        return false;
    sink->cannot_rotate = false;
    sink->size = -1;
    if (!sink->device && (stdio >= 0 || !S_ISREG(file.st_mode)))
        sink->device = log_device_new(sink->fd);
    /* A device stays open: closing a FIFO would end its reader. */
    if (S_ISREG(file.st_mode)) {
        open_files[open_file_count++] = sink;
        sweep_soon();
    }
    return true;
}

/* Catches up with what others did to the file: deleted, emptied or added to it. */
static bool prepare(struct log_sink *sink)
{
    struct stat file;
    if (sink->fd >= 0 && sink->device)
        return true;
    if (sink->fd < 0 || fstat(sink->fd, &file) < 0 || file.st_nlink == 0) {
        if (sink->fd >= 0)
            close_files();
        if (!open_sink(sink) || fstat(sink->fd, &file) < 0)
            return false;
    }
    if (!sink->device && file.st_size != sink->size) {
        char last;
        sink->size = file.st_size;
        sink->mid_line =
            sink->size > 0 && pread(sink->fd, &last, 1, sink->size - 1) == 1 && last != '\n';
    }
    return true;
}

/* Trouble */

static size_t drop(struct log_sink *sink, size_t size, int cause)
{
    if (!sink->trouble)
        daemon_log("cannot write %s: %s; its output is dropped until that changes", sink->path,
                   cause == EAGAIN ? "nothing reads it" : trusted_strerror(cause));
    sink->trouble = cause;
    sink->dropped += (int64_t)size;
    sink->last_writer = NULL;
    return size;
}

static void recover(struct log_sink *sink)
{
    if (sink->trouble)
        daemon_log("%s is being written again; %" PRId64 " bytes were dropped (%s)", sink->path,
                   sink->dropped, strerror(sink->trouble));
    sink->trouble = 0;
    sink->dropped = 0;
}

/* Files */

static void rotate(struct log_sink *sink, const struct log_rotation *rotation)
{
    bool rotated = log_rotate(&sink->fd, sink->path, rotation->retain);
    if (!rotated && !sink->told_cannot_rotate)
        daemon_log("cannot rotate %s: %s", sink->path, trusted_strerror(errno));
    sink->told_cannot_rotate = sink->cannot_rotate = !rotated;
    sink->size = -1;
    if (sink->fd < 0)
        close_files();
    if (rotated && rotation->compress)
        log_compress_archives(sink->path);
}

/* How much of the text belongs in the present file. */
static size_t share_before_rotation(const struct log_sink *sink, int64_t max_size, const char *text,
                                    size_t size)
{
    int64_t room = max_size - sink->size;
    if (max_size <= 0 || sink->cannot_rotate || (int64_t)size <= room)
        return size;
    const char *end = room > 0 ? memrchr(text, '\n', room) : NULL;
    if (end)
        return end + 1 - text;
    /* A file runs over to keep a line whole, but not for an endless one. */
    if (sink->size > 0 && (!sink->mid_line || -room > (int64_t)LOG_LINE_MAX))
        return 0;
    end = memchr(text, '\n', size);
    return end ? (size_t)(end + 1 - text) : size;
}

/* Returns how much could not be written. */
static size_t append(struct log_sink *sink, const struct log_rotation *rotation, const char *text,
                     size_t size)
{
    while (size > 0) {
        size_t share = share_before_rotation(sink, rotation->max_size, text, size);
        if (share == 0) {
            rotate(sink, rotation);
            if (!prepare(sink))
                break;
            continue;
        }
        ssize_t wrote = TEMP_FAILURE_RETRY(write(sink->fd, text, share));
        if (wrote <= 0)
            break;
        sink->size += wrote;
        sink->mid_line = text[wrote - 1] != '\n';
        text += wrote;
        size -= wrote;
    }
    return size;
}

/* Devices */

static bool reader_is_given_up_on(const struct log_sink *sink)
{
    if (stdio_is_patient && log_device_stdio_number(sink->path) >= 0)
        return false;
    return clock_steady_ms() - sink->device->progress_ms >= READER_PATIENCE_MS;
}

/* Returns how much was dropped. Once in trouble, a device gets no time until it takes something. */
static size_t send_backlog(struct log_sink *sink)
{
    struct buf *backlog = &sink->device->backlog;
    size_t before = backlog->length;
    int cause = prepare(sink) && log_device_send(sink->device, sink->fd) ? 0 : errno;
    size_t left = backlog->length;
    if (left < before) {
        sink->written = true;
        if (!cause)
            recover(sink);
    }
    if (left > 0 && !cause && !sink->trouble && !reader_is_given_up_on(sink))
        return 0;
    buf_free(backlog);
    if (left == 0)
        return 0;
    sink->mid_line = sink->written; /* the reader may have got half a line */
    return drop(sink, left, cause ? cause : EAGAIN);
}

/* Writers */

/* A write that kill -9 cut short ends with a page, and is about to be repeated from its start. */
static bool continues_line(const struct log_writer *writer)
{
    const struct log_sink *sink = writer->sink;
    if (sink->written || !writer->inherited)
        return sink->last_writer == writer;
    return sink->writers == 1 && sink->size % 4096 != 0;
}

size_t log_writer_write(struct log_writer *writer, const char *text, size_t size, size_t stamp)
{
    struct log_sink *sink = writer->sink;
    if (!sink)
        return 0;
    if (!prepare(sink))
        return drop(sink, size, errno);
    bool interrupts = sink->mid_line && !continues_line(writer);
    if (sink->mid_line && !interrupts) {
        text += stamp;
        size -= stamp;
    }
    sink->last_writer = writer;
    if (sink->device) {
        log_device_add(sink->device, "\n", interrupts);
        log_device_add(sink->device, text, size);
        writer->sent_when = sink->device->accepted;
        sink->mid_line = text[size - 1] != '\n';
        size_t lost = send_backlog(sink);
        return lost < size ? lost : size;
    }
    sink->written = true;
    size_t left = interrupts && append(sink, &(struct log_rotation){0}, "\n", 1)
                      ? size
                      : append(sink, &writer->rotation, text, size);
    if (left > 0)
        return drop(sink, left, errno);
    recover(sink);
    return 0;
}

size_t log_writer_backlog(const struct log_writer *writer)
{
    return writer->sink && writer->sink->device ? writer->sink->device->backlog.length : 0;
}

bool log_writer_is_waiting(struct log_writer *writer, size_t *dropped)
{
    if (log_writer_backlog(writer) == 0)
        return false;
    *dropped += send_backlog(writer->sink);
    return writer->sink->device->accepted - log_writer_backlog(writer) < writer->sent_when;
}

bool log_writer_has_company(const struct log_writer *writer)
{
    return writer->sink && writer->sink->writers > 1;
}

static struct log_sink *find(const char *path)
{
    struct log_sink *sink;
    HASH_FIND_STR(sinks, path, sink);
    return sink;
}

bool log_writer_attach(struct log_writer *writer, const char *path)
{
    if (log_device_stdio_number(path) == STDOUT_FILENO)
        path = "/dev/stdout";
    struct log_sink *sink = find(path);
    if (!sink) {
        size_t size = strlen(path) + 1;
        sink = xcalloc(1, sizeof *sink + size);
        sink->fd = -1;
        memcpy(sink->path, path, size);
        HASH_ADD_STR(sinks, path, sink);
    }
    sink->writers++;
    writer->sink = sink;
    if (writer->inherited)
        return true;
    bool was_open = sink->fd >= 0;
    if (!prepare(sink))
        return false;
    if (!was_open && !sink->device)
        fd_close(&open_files[--open_file_count]->fd);
    return true;
}

void log_writer_detach(struct log_writer *writer)
{
    struct log_sink *sink = writer->sink;
    if (!sink)
        return;
    if (sink->last_writer == writer)
        sink->last_writer = NULL;
    if (--sink->writers == 0) {
        some_are_unused = true;
        sweep_soon();
    }
    writer->sink = NULL;
}

void log_sinks_init(uv_loop_t *loop, bool patient_stdio)
{
    stdio_is_patient = patient_stdio;
    uv_timer_init(loop, &sweep_timer);
    uv_unref((uv_handle_t *)&sweep_timer);
}

void log_sinks_reopen(void)
{
    close_files();
    for (struct log_sink *sink = sinks; sink; sink = sink->hh.next) {
        AUTO_CLOSE UNUSED int old_device = sink->fd;
        sink->fd = -1;
        if (sink->writers > 0)
            prepare(sink);
    }
    close_files();
}

bool log_sinks_have(const char *path)
{
    return find(path) != NULL;
}
