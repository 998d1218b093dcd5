#include "daemon/io/log/output.h"

#include "src/base/date_format.h"
#include "src/os/clock.h"

#include <stdlib.h>
#include <string.h>

#define BATCH_TO_FORMAT ((size_t)256 * 1024)
#define BATCH_BEHIND_BACKLOG ((size_t)4096)
/* A run of empty lines grows many times over when each gets a stamp. */
#define FORMATTED_ENOUGH (2 * BATCH_TO_FORMAT)
#define JSON_START "{\"message\":"
#define RECENT_MAX 2048

static struct buf formatted;
static void (*on_dropped)(void *owner, size_t size);

void log_outputs_init(void (*dropped)(void *owner, size_t size))
{
    on_dropped = dropped;
}

void log_source_init(struct log_source *source, const struct app_config *config, int id)
{
    const char *format = config->time ? DATE_FORMAT_SECONDS : config->log_date_format;
    *source = (struct log_source){.date_format = format && *format ? xstrdup(format) : NULL};
    if (config->log_type == LOG_TYPE_JSON) {
        AUTO_BUF struct buf name = {0};
        json_write_string(&name, config->name, strlen(config->name));
        source->json_ending = xasprintf("\"process_id\":%d,\"app_name\":%s}\n", id, name.data);
    }
}

void log_output_init(struct log_output *output, struct log_source *source, bool is_error,
                     bool inherited)
{
    struct log_writer writer = {
        .record_start = source->json_ending ? JSON_START : NULL,
        .inherited = inherited,
    };
    *output = (struct log_output){source, {writer, writer}, is_error};
}

void log_source_free(struct log_source *source)
{
    free(source->date_format);
    free(source->json_ending);
    free(source->recent);
}

void log_source_forget_recent(struct log_source *source)
{
    free(source->recent);
    source->recent = NULL;
    source->recent_size = 0;
    source->recent_is_error = false;
}

static void remember(struct log_source *source, bool is_error, const char *text, size_t size)
{
    if (source->recent_is_error && !is_error)
        return;
    size_t added = size < RECENT_MAX ? size : RECENT_MAX;
    size_t kept = source->recent_is_error == is_error ? source->recent_size : 0;
    if (kept > RECENT_MAX - added)
        kept = RECENT_MAX - added;
    if (kept > 0)
        memmove(source->recent, source->recent + source->recent_size - kept, kept);
    source->recent = xreallocarray(source->recent, kept + added, 1);
    memcpy(source->recent + kept, text + size - added, added);
    source->recent_size = kept + added;
    source->recent_is_error = is_error;
}

static size_t line_length(const char *text, size_t size)
{
    const char *newline = memchr(text, '\n', size);
    return newline ? (size_t)(newline + 1 - text) : size;
}

void log_source_recent_lines(const struct log_source *source, size_t most, struct strlist *lines)
{
    AUTO_STRLIST struct strlist all = {0};
    for (size_t at = 0, length; at < source->recent_size; at += length) {
        const char *line = source->recent + at;
        length = line_length(line, source->recent_size - at);
        bool lost_its_start = at == 0 && source->recent_size == RECENT_MAX && length < RECENT_MAX;
        if (!lost_its_start)
            strlist_add_owned(&all, xstrndup(line, length - (line[length - 1] == '\n')));
    }
    for (size_t i = all.count > most ? all.count - most : 0; i < all.count; i++)
        strlist_add(lines, all.items[i]);
}

static size_t format_stamped(const struct buf *stamp, const char *text, size_t size)
{
    size_t at = 0;
    for (size_t length; at < size && formatted.length < FORMATTED_ENOUGH; at += length) {
        length = line_length(text + at, size - at);
        char *end = buf_reserve(&formatted, stamp->length + length);
        memcpy(mempcpy(end, stamp->data, stamp->length), text + at, length);
        buf_commit(&formatted, stamp->length + length);
    }
    return at;
}

static size_t format_json(const struct log_output *output, const char *text, size_t size)
{
    AUTO_BUF struct buf time = {0}, ending = {0};
    if (output->source->date_format)
        date_format(&time, output->source->date_format, clock_wall_ms());
    else
        date_format_iso(&time, clock_wall_ms());
    buf_add_str(&ending, ",\"timestamp\":");
    json_write_string(&ending, buf_str(&time), time.length);
    buf_add_str(&ending, output->is_error ? ",\"type\":\"err\"," : ",\"type\":\"out\",");
    buf_add_str(&ending, output->source->json_ending);

    size_t at = 0;
    for (size_t length; at < size && formatted.length < FORMATTED_ENOUGH; at += length) {
        length = line_length(text + at, size - at);
        buf_add_str(&formatted, JSON_START);
        json_write_string(&formatted, text + at, length);
        buf_add(&formatted, ending.data, ending.length);
    }
    return at;
}

void log_output_count_dropped(const struct log_output *output, size_t size)
{
    if (size > 0 && output->source->owner)
        on_dropped(output->source->owner, size);
}

static void write_to_sinks(struct log_output *output, const char *text, size_t size, size_t stamp)
{
    size_t own = log_writer_write(&output->writers[0], text, size, stamp);
    size_t combined = log_writer_write(&output->writers[1], text, size, stamp);
    log_output_count_dropped(output, own > combined ? own : combined);
}

size_t log_output_write(struct log_output *output, const char *text, size_t size)
{
    struct log_source *source = output->source;
    buf_clear(&formatted);
    if (source->json_ending) {
        size = format_json(output, text, size);
        write_to_sinks(output, formatted.data, formatted.length, 0);
    } else if (source->date_format) {
        AUTO_BUF struct buf stamp = {0};
        date_format(&stamp, source->date_format, clock_wall_ms());
        buf_add_str(&stamp, ": ");
        size = format_stamped(&stamp, text, size);
        write_to_sinks(output, formatted.data, formatted.length, stamp.length);
    } else {
        write_to_sinks(output, text, size, 0);
    }
    remember(source, output->is_error, text, size);
    return size;
}

bool log_output_is_waiting(struct log_output *output)
{
    size_t dropped = 0;
    bool own = log_writer_is_waiting(&output->writers[0], &dropped);
    bool combined = log_writer_is_waiting(&output->writers[1], &dropped);
    log_output_count_dropped(output, dropped);
    return own || combined;
}

size_t log_output_backlog(const struct log_output *output)
{
    return log_writer_backlog(&output->writers[0]) + log_writer_backlog(&output->writers[1]);
}

/* The larger a write, the less each byte of it costs the kernel. */
size_t log_output_batch_size(const struct log_output *output)
{
    if (log_output_backlog(output) > 0)
        return BATCH_BEHIND_BACKLOG;
    return output->source->json_ending || output->source->date_format ? BATCH_TO_FORMAT : SIZE_MAX;
}

bool log_output_needs_whole_lines(const struct log_output *output)
{
    return output->source->json_ending || log_writer_has_company(&output->writers[0]) ||
           log_writer_has_company(&output->writers[1]);
}

void log_outputs_rest(void)
{
    buf_free(&formatted);
}
