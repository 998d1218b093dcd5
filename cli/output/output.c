#include "cli/output/output.h"

#include "cli/output/terminal.h"
#include "src/os/file.h"

#include <errno.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

static struct {
    bool silent;
    bool json_owed;
    bool progress_shown;
    struct buf errors;
} state;

void output_set_silent(bool silent)
{
    state.silent = silent;
}

bool output_is_silent(void)
{
    return state.silent;
}

void output_set_json(bool json)
{
    state.json_owed = json;
}

static void write_stderr(const struct buf *text)
{
    /* In order, should both streams go to one place. */
    fflush(stdout);
    fd_write_all(STDERR_FILENO, text->data, text->length);
}

void output_progress(const char *text)
{
    if (text ? state.silent || !terminal_is_capable(STDERR_FILENO) : !state.progress_shown)
        return;
    AUTO_BUF struct buf line = {0};
    buf_add_str(&line, "\r\033[K");
    size_t columns = terminal_columns(STDERR_FILENO);
    if (text)
        terminal_add_cut(&line, text, columns > 0 ? columns - 1 : SIZE_MAX);
    write_stderr(&line);
    state.progress_shown = text != NULL;
}

/* Each line after the first is indented, so that no text can pass for a message of pm's. */
static void add_lines(struct buf *out, const char *text, const char *indent)
{
    for (;;) {
        size_t length = strcspn(text, "\n");
        terminal_add_text(out, text, length - (length > 0 && text[length - 1] == '\r'));
        buf_add_char(out, '\n');
        if (!text[length] || !text[length + 1])
            return;
        text += length + 1;
        buf_add_str(out, indent);
    }
}

PRINTF_LIKE(3, 0)
static void say(const char *label, enum colour colour, const char *format, va_list args)
{
    AUTO_FREE char *text = xvasprintf(format, args);
    if (colour == COLOUR_RED)
        buf_printf(&state.errors, "%s%s", state.errors.length > 0 ? "\n" : "", text);
    else if (state.silent)
        return;
    if (!terminal_wants_colour(STDERR_FILENO))
        colour = COLOUR_NONE;
    AUTO_BUF struct buf line = {0};
    terminal_start_colour(&line, colour);
    buf_add_str(&line, label);
    terminal_end_colour(&line, colour);
    add_lines(&line, text, "    ");
    output_progress(NULL);
    write_stderr(&line);
}

void output_notice(const char *format, ...)
{
    va_list args;
    va_start(args, format);
    say("pm: ", COLOUR_DIM, format, args);
    va_end(args);
}

void output_warning(const char *format, ...)
{
    va_list args;
    va_start(args, format);
    say("pm: warning: ", COLOUR_YELLOW, format, args);
    va_end(args);
}

int output_error(const char *format, ...)
{
    va_list args;
    va_start(args, format);
    say("pm: error: ", COLOUR_RED, format, args);
    va_end(args);
    return EXIT_FAILED;
}

int output_misuse(const char *format, ...)
{
    va_list args;
    va_start(args, format);
    say("pm: error: ", COLOUR_RED, format, args);
    va_end(args);
    return EXIT_MISUSE;
}

void output_quote(const char *lines)
{
    static const char margin[] = "  | ";
    AUTO_BUF struct buf text = {0};
    buf_add_str(&text, margin);
    add_lines(&text, lines, margin);
    write_stderr(&text);
}

void output_data(const struct buf *data)
{
    output_progress(NULL);
    fwrite(buf_str(data), 1, data->length, stdout);
}

void output_line(const char *format, ...)
{
    va_list args;
    va_start(args, format);
    AUTO_FREE char *text = xvasprintf(format, args);
    va_end(args);
    AUTO_BUF struct buf line = {0};
    terminal_add_str(&line, text);
    buf_add_char(&line, '\n');
    output_data(&line);
}

void output_json(const json_t *value)
{
    AUTO_BUF struct buf text = {0};
    json_write(&text, value);
    buf_add_char(&text, '\n');
    output_progress(NULL);
    /* JSON lets U+0080 to U+009F stand bare, but to a terminal they are control characters. */
    const char *rest = text.data;
    for (const char *at = rest; (at = strchr(at, '\xC2')); at += 2) {
        if ((unsigned char)at[1] > 0x9F)
            continue;
        printf("%.*s\\u%04x", (int)(at - rest), rest, (unsigned char)at[1]);
        rest = at + 2;
    }
    fputs(rest, stdout);
    state.json_owed = false;
}

int output_finish(int code)
{
    output_progress(NULL);
    if (code != EXIT_DONE && state.json_owed) {
        json_t *failure = json_object();
        json_put_str(failure, "error", buf_str(&state.errors));
        output_json(failure);
        json_decref(failure);
    }
    if (fflush(stdout) != 0 || ferror(stdout))
        return output_error("cannot write the output: %s", strerror(errno));
    return code;
}
