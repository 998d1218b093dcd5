#include "cli/output/terminal.h"

#include "src/base/text.h"

#include <locale.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <unistd.h>
#include <wchar.h>

static bool colour_refused;

bool terminal_is_capable(int fd)
{
    return isatty(fd) && !text_equal(getenv("TERM"), "dumb");
}

bool terminal_wants_colour(int fd)
{
    const char *refused = getenv("NO_COLOR");
    return !colour_refused && !(refused && *refused) && terminal_is_capable(fd);
}

void terminal_refuse_colour(void)
{
    colour_refused = true;
}

size_t terminal_columns(int fd)
{
    struct winsize size;
    return ioctl(fd, TIOCGWINSZ, &size) == 0 ? size.ws_col : 0;
}

/* -1 if it cannot be printed. The locale is loaded only for text that needs it. */
static int character_width(const char *bytes, size_t length)
{
    static locale_t utf8;
    if (!utf8)
        utf8 = newlocale(LC_CTYPE_MASK, "C.UTF-8", NULL);
    locale_t previous = uselocale(utf8);
    wchar_t character;
    int width =
        mbrtowc(&character, bytes, length, &(mbstate_t){0}) == length ? wcwidth(character) : -1;
    uselocale(previous);
    return width;
}

static bool is_plain(char byte)
{
    return byte >= ' ' && byte <= '~';
}

/* Appends the character at `*at` and steps past it. Returns its width. */
static size_t add_character(struct buf *out, const char **at, const char *end)
{
    const char *bytes = *at;
    size_t length = text_utf8_length(bytes, end - bytes);
    int width = is_plain(*bytes) ? 1 : length > 1 ? character_width(bytes, length) : -1;
    if (width >= 0) {
        buf_add(out, bytes, length);
        *at += length;
        return width;
    }
    size_t before = out->length;
    if (*bytes == '\n' || *bytes == '\r' || *bytes == '\t')
        buf_add_str(out, *bytes == '\n' ? "\\n" : *bytes == '\r' ? "\\r" : "\\t");
    else
        buf_printf(out, "\\x%02x", (unsigned char)*bytes);
    *at += 1;
    return out->length - before;
}

size_t terminal_add_text(struct buf *out, const char *bytes, size_t size)
{
    size_t width = 0;
    while (width < size && is_plain(bytes[width]))
        width++;
    buf_add(out, bytes, width);
    for (const char *at = bytes + width, *end = bytes + size; at < end;)
        width += add_character(out, &at, end);
    return width;
}

size_t terminal_add_str(struct buf *out, const char *text)
{
    return text ? terminal_add_text(out, text, strlen(text)) : 0;
}

size_t terminal_add_cut(struct buf *out, const char *text, size_t columns)
{
    const size_t dots = columns < 2 ? columns : 2;
    size_t width = 0, kept_width = 0, kept_length = out->length;
    for (const char *at = text, *end = text + strlen(text); at < end && width <= columns;) {
        width += add_character(out, &at, end);
        if (width + dots <= columns) {
            kept_width = width;
            kept_length = out->length;
        }
    }
    if (width <= columns)
        return width;
    out->length = kept_length;
    buf_add(out, "..", dots);
    return kept_width + dots;
}

void terminal_start_colour(struct buf *out, enum colour colour)
{
    static const char *const codes[] = {
        [COLOUR_BOLD] = "\033[1m",   [COLOUR_DIM] = "\033[2m",     [COLOUR_RED] = "\033[31m",
        [COLOUR_GREEN] = "\033[32m", [COLOUR_YELLOW] = "\033[33m", [COLOUR_CYAN] = "\033[36m",
    };
    if (colour != COLOUR_NONE)
        buf_add_str(out, codes[colour]);
}

void terminal_end_colour(struct buf *out, enum colour colour)
{
    if (colour != COLOUR_NONE)
        buf_add_str(out, "\033[0m");
}
