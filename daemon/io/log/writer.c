#include "daemon/io/log/writer.h"

#include "daemon/io/log/pipe.h"
#include "daemon/io/log/sink.h"
#include "src/os/clock.h"

#include <errno.h>
#include <string.h>
#include <unistd.h>

#define RECORD_MAX ((int64_t)LOG_LINE_MAX * 8)
#define READER_PATIENCE_MS 2000

/* Files */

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
            log_sink_rotate(sink, rotation);
            if (!log_sink_prepare(sink))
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

/* Half a record, left by a kill or a full disk, would make the file invalid JSON. */
static void remove_cut_record(struct log_sink *sink, const char *record_start)
{
    char block[4096];
    int64_t start = sink->size;
    for (const char *newline = NULL; !newline && start > 0;) {
        ssize_t size = start < (int64_t)sizeof block ? start : (ssize_t)sizeof block;
        if (sink->size - start > RECORD_MAX || pread(sink->fd, block, size, start - size) != size)
            return;
        newline = memrchr(block, '\n', size);
        start -= newline ? block + size - (newline + 1) : size;
    }
    ssize_t size = pread(sink->fd, block, strlen(record_start), start);
    if (size > 0 && memcmp(block, record_start, size) == 0 && ftruncate(sink->fd, start) == 0) {
        sink->size = start;
        sink->mid_line = false;
    }
}

/* Devices */

static bool reader_is_given_up_on(const struct log_sink *sink)
{
    return !sink->is_patient && clock_steady_ms() - sink->device->progress_ms >= READER_PATIENCE_MS;
}

/* Returns how much was dropped. Once in trouble, a device gets no time until it takes something. */
static size_t send_backlog(struct log_sink *sink)
{
    struct buf *backlog = &sink->device->backlog;
    size_t before = backlog->length;
    int cause = log_sink_prepare(sink) && log_device_send(sink->device, sink->fd) ? 0 : errno;
    size_t left = backlog->length;
    if (left < before) {
        sink->written = true;
        if (!cause)
            log_sink_recover(sink);
    }
    if (left > 0 && !cause && !sink->trouble && !reader_is_given_up_on(sink))
        return 0;
    buf_free(backlog);
    if (left == 0)
        return 0;
    sink->mid_line = sink->written; /* the reader may have got half a line */
    return log_sink_drop(sink, left, cause ? cause : EAGAIN);
}

/* Writers */

/* A write that a kill or a full disk cut short ends with a page. */
static bool ends_in_cut_write(const struct log_sink *sink)
{
    return sink->mid_line && !sink->device && !sink->last_writer && sink->size % 4096 == 0;
}

/* After a kill, the write that was cut is repeated from its start. */
static bool continues_line(const struct log_writer *writer)
{
    const struct log_sink *sink = writer->sink;
    if (sink->written || !writer->inherited)
        return sink->last_writer == writer;
    return sink->writers == 1 && !ends_in_cut_write(sink);
}

size_t log_writer_write(struct log_writer *writer, const char *text, size_t size, size_t stamp)
{
    struct log_sink *sink = writer->sink;
    if (!sink)
        return 0;
    if (!log_sink_prepare(sink))
        return log_sink_drop(sink, size, errno);
    if (writer->record_start && ends_in_cut_write(sink))
        remove_cut_record(sink, writer->record_start);
    bool interrupts = sink->mid_line && (writer->record_start || !continues_line(writer));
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
        return log_sink_drop(sink, left, errno);
    log_sink_recover(sink);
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

bool log_writer_attach(struct log_writer *writer, const char *path)
{
    writer->sink = log_sink_acquire(path);
    return writer->inherited || log_sink_promise(writer->sink) || log_sink_create(writer->sink);
}

void log_writer_create_file(struct log_writer *writer)
{
    if (writer->sink && writer->sink->is_promised)
        log_sink_create(writer->sink);
}

void log_writer_detach(struct log_writer *writer)
{
    if (!writer->sink)
        return;
    if (writer->sink->last_writer == writer)
        writer->sink->last_writer = NULL;
    log_sink_release(writer->sink);
    writer->sink = NULL;
}
