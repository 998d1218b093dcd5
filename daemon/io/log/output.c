#include "daemon/io/log/output.h"

#include "src/base/date_format.h"
#include "src/os/clock.h"

#include <stdlib.h>
#include <string.h>

#define BATCH_TO_FORMAT ((size_t)256 * 1024)
/* A run of empty lines grows many times over when each gets a stamp. */
#define FORMATTED_ENOUGH (2 * BATCH_TO_FORMAT)
#define JSON_START "{\"message\":"
#define RECENT_MAX 2048

static struct buf formatted;

void log_source_init(struct log_source *source, const struct app_config *config, int id)
{
    const char *format = config->time ? DATE_FORMAT_SECONDS : config->log_date_format;
    *source = (struct log_source){
        .app_name = xstrdup(config->name),
        .date_format = format && *format ? xstrdup(format) : NULL,
    };
    if (config->log_type == LOG_TYPE_JSON) {
        AUTO_BUF struct buf name = {0};
        json_write_string(&name, config->name, strlen(config->name));
        source->json_ending = xasprintf("\"process_id\":%d,\"app_name\":%s}\n", id, name.data);
    }
}

void log_output_attach(struct log_output *output, int which, const char *path,
                       struct log_rotation rotation, bool inherited)
{
    static uint32_t last_id;
    last_id = last_id % UINT32_MAX + 1;
    output->sinks[which] = log_sink_acquire(path);
    output->writers[which] = (struct log_writer){
        .rotation = rotation,
        .record_start = output->source->json_ending ? JSON_START : NULL,
        .id = last_id,
        .inherited = inherited,
    };
}

void log_output_detach(struct log_output *output)
{
    for (int i = 0; i < LOG_OUTPUT_SINKS; i++)
        if (output->sinks[i])
            log_sink_release(output->sinks[i]);
}

void log_source_free(struct log_source *source)
{
    free(source->app_name);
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

void log_source_remember(struct log_source *source, bool is_error, const char *text, size_t size)
{
    if (size == 0 || (source->recent_is_error && !is_error))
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

struct log_formatted log_output_format(struct log_output *output, const char *text, size_t size)
{
    struct log_source *source = output->source;
    AUTO_BUF struct buf stamp = {0};
    buf_clear(&formatted);
    if (source->json_ending) {
        size = format_json(output, text, size);
    } else if (source->date_format) {
        date_format(&stamp, source->date_format, clock_wall_ms());
        buf_add_str(&stamp, ": ");
        size = format_stamped(&stamp, text, size);
    }
    log_source_remember(source, output->is_error, text, size);
    return (struct log_formatted){
        .text = formatted.length ? log_text_borrow(&formatted, formatted.length) : NULL,
        .stamp = stamp.length,
        .taken = size,
    };
}

/* The larger a write, the less each byte of it costs the kernel. */
size_t log_output_batch_size(const struct log_output *output)
{
    return output->source->json_ending || output->source->date_format ? BATCH_TO_FORMAT : SIZE_MAX;
}

bool log_output_needs_whole_lines(const struct log_output *output)
{
    for (int i = 0; i < LOG_OUTPUT_SINKS; i++)
        if (output->sinks[i] && log_sink_is_shared(output->sinks[i]))
            return true;
    return output->source->json_ending;
}

void log_outputs_rest(void)
{
    buf_free(&formatted);
}
