#include "src/base/date_format.h"

#include "src/base/text.h"

#include <string.h>
#include <time.h>

/* A token comes before those that it starts with. */
static const struct token {
    const char *name;
    const char *conversion; /* for strftime(), in the C locale */
    size_t most;            /* characters kept; 0 for all */
} tokens[] = {
    {"YYYY", "%Y", 0}, {"YY", "%y", 0}, {"MMMM", "%B", 0}, {"MMM", "%b", 0},  {"MM", "%m", 0},
    {"M", "%-m", 0},   {"DD", "%d", 0}, {"D", "%-d", 0},   {"dddd", "%A", 0}, {"ddd", "%a", 0},
    {"dd", "%a", 2},   {"d", "%w", 0},  {"HH", "%H", 0},   {"H", "%-H", 0},   {"hh", "%I", 0},
    {"h", "%-I", 0},   {"mm", "%M", 0}, {"m", "%-M", 0},   {"ss", "%S", 0},   {"s", "%-S", 0},
    {"A", "%p", 0},    {"a", "%P", 0},  {"ZZ", "%z", 0},
};

struct moment {
    struct tm fields;
    int ms;
};

static struct moment moment_at(int64_t wall_ms, struct tm *(*split)(const time_t *, struct tm *))
{
    time_t seconds = wall_ms / 1000 - (wall_ms % 1000 < 0);
    struct moment moment = {.ms = (int)((wall_ms % 1000 + 1000) % 1000)};
    split(&seconds, &moment.fields);
    return moment;
}

static void add_converted(struct buf *out, const struct token *token, const struct tm *fields)
{
    char text[32];
#pragma GCC diagnostic push
#pragma GCC diagnostic ignored "-Wformat-nonliteral"
    size_t length = strftime(text, sizeof text, token->conversion, fields);
#pragma GCC diagnostic pop
    buf_add(out, text, token->most ? token->most : length);
}

/* Returns how much of `format` it used. */
static size_t add_token(struct buf *out, const char *format, const struct moment *moment)
{
    for (const struct token *token = tokens; token < tokens + COUNT_OF(tokens); token++) {
        if (*format == *token->name && text_starts_with(format, token->name)) {
            add_converted(out, token, &moment->fields);
            return strlen(token->name);
        }
    }
    if (text_starts_with(format, "SSS")) {
        buf_printf(out, "%03d", moment->ms);
        return 3;
    }
    if (*format == 'Z') {
        long east = moment->fields.tm_gmtoff / 60, minutes = east < 0 ? -east : east;
        buf_printf(out, "%c%02ld:%02ld", east < 0 ? '-' : '+', minutes / 60, minutes % 60);
    } else {
        buf_add_char(out, *format);
    }
    return 1;
}

static void add_moment(struct buf *out, const char *format, struct moment moment)
{
    const char *last_close = strrchr(format, ']');
    while (*format) {
        if (*format == '[' && last_close && last_close > format && format[1] != ']') {
            size_t length = strcspn(++format, "]");
            buf_add(out, format, length);
            format += length + 1;
        } else {
            format += add_token(out, format, &moment);
        }
    }
}

void date_format(struct buf *out, const char *format, int64_t wall_ms)
{
    add_moment(out, format, moment_at(wall_ms, localtime_r));
}

void date_format_iso(struct buf *out, int64_t wall_ms)
{
    add_moment(out, DATE_FORMAT_SECONDS ".SSS[Z]", moment_at(wall_ms, gmtime_r));
}
