#include "cli/logs/printer.h"

#include "cli/output/output.h"
#include "cli/output/terminal.h"
#include "src/base/date_format.h"
#include "src/os/clock.h"
#include "src/os/file.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define OUTPUT_BATCH ((size_t)64 * 1024)
#define LABEL_WIDTH_MIN 10

void log_printer_flush(struct log_printer *printer)
{
    if (!fd_write_all(printer->output_fd, printer->output.data, printer->output.length))
        exit(errno == EPIPE ? EXIT_DONE
                            : output_error("cannot write the output: %s", strerror(errno)));
    buf_clear(&printer->output);
    buf_clear(&printer->time);
    buf_clear(&printer->label);
}

void log_printer_free(struct log_printer *printer)
{
    buf_free(&printer->label);
    buf_free(&printer->time);
    buf_free(&printer->output);
}

/* The length of the sequence at `text` that only sets colours, or 0. */
static size_t colour_code_length(const char *text, size_t size)
{
    if (size < 3 || text[0] != '\033' || text[1] != '[')
        return 0;
    size_t length = 2;
    while (length < size && text[length] >= '0' && text[length] <= ';')
        length++;
    return length < size && text[length] == 'm' ? length + 1 : 0;
}

/* On a terminal an app's tabs and colours are kept, and whatever else it could do is spelled out.
 */
static void add_text(struct log_printer *printer, const char *text, size_t size)
{
    struct buf *out = &printer->output;
    if (!printer->to_terminal) {
        buf_add(out, text, size);
        return;
    }
    size_t done = 0;
    for (size_t at = 0; at < size; at++) {
        size_t kept = text[at] == '\t' ? 1 : colour_code_length(text + at, size - at);
        if (kept == 0)
            continue;
        terminal_add_text(out, text + done, at - done);
        if (kept == 1 || printer->colour)
            buf_add(out, text + at, kept);
        done = at + kept;
        at = done - 1;
    }
    terminal_add_text(out, text + done, size - done);
}

static void add_message(struct log_printer *printer, const char *line, size_t size)
{
    size -= line[size - 1] == '\n';
    size -= printer->to_terminal && size > 0 && line[size - 1] == '\r';
    bool sets_colours = printer->colour && memchr(line, '\033', size);
    size_t length = printer->highlight && printer->colour ? strlen(printer->highlight) : 0;
    for (const char *hit; length && (hit = memmem(line, size, printer->highlight, length));) {
        add_text(printer, line, hit - line);
        buf_add_str(&printer->output, "\033[7m");
        add_text(printer, hit, length);
        buf_add_str(&printer->output, "\033[27m");
        size -= hit + length - line;
        line = hit + length;
    }
    add_text(printer, line, size);
    terminal_end_colour(&printer->output, sets_colours ? COLOUR_BOLD : COLOUR_NONE);
    buf_add_char(&printer->output, '\n');
}

static void add_id(struct buf *out, const struct log_origin *origin, const char *none)
{
    if (origin->id >= 0)
        json_write_int(out, origin->id);
    else
        buf_add_str(out, none);
}

static const char *time_now(struct log_printer *printer, const char *format)
{
    if (printer->time.length == 0 && format)
        date_format(&printer->time, format, clock_wall_ms());
    else if (printer->time.length == 0)
        date_format_iso(&printer->time, clock_wall_ms());
    return buf_str(&printer->time);
}

static void make_label(struct log_printer *printer, const struct log_origin *origin)
{
    AUTO_BUF struct buf who = {0};
    if (origin->id != LOG_ID_DAEMON) {
        add_id(&who, origin, "*");
        buf_add_char(&who, '|');
    }
    size_t width = who.length;
    width += terminal_add_str(&who, origin->name);
    if (printer->label_width < width || printer->label_width < LABEL_WIDTH_MIN)
        printer->label_width = width > LABEL_WIDTH_MIN ? width : LABEL_WIDTH_MIN;
    enum colour colour = origin->is_error ? COLOUR_RED : COLOUR_GREEN;
    colour = !printer->colour ? COLOUR_NONE : origin->id == LOG_ID_DAEMON ? COLOUR_CYAN : colour;
    terminal_start_colour(&printer->label, colour);
    buf_printf(&printer->label, "%s%*s | ", who.data, (int)(printer->label_width - width), "");
    terminal_end_colour(&printer->label, colour);
}

static void add_labelled(struct log_printer *printer, const struct log_origin *origin,
                         const char *line, size_t size)
{
    if (printer->label.length == 0)
        make_label(printer, origin);
    if (printer->timestamp && origin->is_live) {
        buf_add_str(&printer->output, time_now(printer, printer->timestamp));
        buf_add_char(&printer->output, ' ');
    }
    buf_add(&printer->output, printer->label.data, printer->label.length);
    add_message(printer, line, size);
}

static void add_keys(struct log_printer *printer, const struct log_origin *origin, const char *line,
                     size_t size)
{
    struct buf *out = &printer->output;
    buf_add_str(out, "timestamp=");
    buf_add_str(out, time_now(printer, printer->timestamp ?: "YYYY-MM-DD-HH:mm:ssZ"));
    buf_add_str(out, " app=");
    terminal_add_str(out, origin->name);
    buf_add_str(out, " id=");
    add_id(out, origin, "*");
    buf_add_str(out, origin->is_error ? " type=error message=" : " type=out message=");
    add_message(printer, line, size);
}

static void add_json(struct log_printer *printer, const struct log_origin *origin, const char *line,
                     size_t size)
{
    struct buf *out = &printer->output;
    const char *time = time_now(printer, printer->timestamp);
    buf_add_str(out, "{\"message\":");
    json_write_string(out, line, size);
    buf_add_str(out, ",\"timestamp\":");
    json_write_string(out, time, strlen(time));
    buf_add_str(out, origin->is_error ? ",\"type\":\"err\"" : ",\"type\":\"out\"");
    buf_add_str(out, ",\"process_id\":");
    add_id(out, origin, "null");
    buf_add_str(out, ",\"app_name\":");
    json_write_string(out, origin->name, strlen(origin->name));
    buf_add_str(out, "}\n");
}

static void switch_to(struct log_printer *printer, const struct log_origin *origin)
{
    int fd = printer->style == LOG_STYLE_RAW && origin->is_error ? STDERR_FILENO : STDOUT_FILENO;
    bool announce = printer->style == LOG_STYLE_LABELLED && !origin->is_live;
    if (printer->mid_line && fd == printer->output_fd)
        buf_add_char(&printer->output, '\n');
    if (fd != printer->output_fd || announce)
        log_printer_flush(printer);
    if (announce)
        output_notice("the end of %s:", origin->path);
    buf_clear(&printer->label);
    printer->output_fd = fd;
    printer->last_origin = origin;
}

void log_printer_line(struct log_printer *printer, const struct log_origin *origin,
                      const char *line, size_t size)
{
    if (origin != printer->last_origin)
        switch_to(printer, origin);
    switch (printer->style) {
    case LOG_STYLE_LABELLED:
        add_labelled(printer, origin, line, size);
        break;
    case LOG_STYLE_RAW:
        buf_add(&printer->output, line, size);
        printer->mid_line = line[size - 1] != '\n';
        break;
    case LOG_STYLE_JSON:
        add_json(printer, origin, line, size);
        break;
    case LOG_STYLE_KEYS:
        add_keys(printer, origin, line, size);
        break;
    }
    if (printer->output.length >= OUTPUT_BATCH)
        log_printer_flush(printer);
}
