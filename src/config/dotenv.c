#include "src/config/dotenv.h"

#include "src/base/text.h"
#include "src/config/config_text.h"

#include <ctype.h>
#include <errno.h>
#include <string.h>

static const char *skip_blanks(const char *at)
{
    while (text_starts_with(at += strspn(at, " \t"), NO_BREAK_SPACE))
        at += strlen(NO_BREAK_SPACE);
    return at;
}

static bool ends_line(const char *at)
{
    at = skip_blanks(at);
    return *at == '\0' || *at == '\n' || *at == '#';
}

/* A quote closes the value unless it is escaped and more follows it on the line. */
static const char *closing_quote(const char *open)
{
    const char *escaped = NULL;
    for (const char *at = open + 1; (at = strchr(at, *open)); at++) {
        if (at[-1] != '\\')
            return ends_line(at + 1) ? at : escaped;
        if (ends_line(at + 1))
            escaped = at;
    }
    return escaped;
}

static void add_quoted(struct buf *value, const char *open, const char *close)
{
    for (const char *at = open + 1; at < close; at++) {
        if (*open == '"' && at[0] == '\\' && (at[1] == 'n' || at[1] == 'r'))
            buf_add_char(value, *++at == 'n' ? '\n' : '\r');
        else
            buf_add_char(value, *at);
    }
}

/* Returns where the value ends, or NULL if its quote is never closed. */
static const char *read_value(const char *start, struct buf *value)
{
    const char *at = skip_blanks(start);
    size_t line_length = strcspn(at, "\n");
    if (*at && strchr("\"'`", *at)) {
        const char *close = closing_quote(at);
        if (close) {
            add_quoted(value, at, close);
            return close;
        }
        if (!memchr(at + 1, *at, line_length - 1))
            return NULL;
    }
    /* As in a shell, # within a word is text: passwords and URLs have it. */
    const char *end = at;
    while (end < at + line_length &&
           !(*end == '#' && end > start && isblank((unsigned char)end[-1])))
        end++;
    while (end > at && isblank((unsigned char)end[-1]))
        end--;
    buf_add(value, at, end - at);
    return end;
}

/* Returns where the assignment ends. Errors quote nothing, as the line may be a secret. */
static const char *read_assignment(const char *at, json_t *variables, struct error *error)
{
    if (text_starts_with(at, "export") && isblank((unsigned char)at[6]))
        at = skip_blanks(at + 6);
    size_t length = 0;
    while (isalnum((unsigned char)at[length]) || (at[length] && strchr("_.-", at[length])))
        length++;
    const char *sign = skip_blanks(at + length);
    if (length == 0 || !(*sign == '=' || (*sign == ':' && isblank((unsigned char)sign[1])))) {
        fail(error, "expected NAME=value");
        return NULL;
    }
    AUTO_FREE char *name = xstrndup(at, length);
    AUTO_BUF struct buf value = {0};
    const char *end = read_value(sign + 1, &value);
    if (end)
        json_put_str(variables, name, buf_str(&value));
    else
        fail(error, "the quote that opens %.80s is never closed", name);
    return end;
}

static bool parse_clean(const char *text, json_t *variables, struct error *error)
{
    for (const char *at = text; *at; at += *at == '\n') {
        const char *end = ends_line(at) ? at : read_assignment(skip_blanks(at), variables, error);
        if (!end)
            return fail(error, "%d: %s", config_text_line(text, at), error->text);
        at = end + strcspn(end, "\n");
    }
    return true;
}

bool dotenv_parse(const char *text, size_t size, json_t *variables, struct error *error)
{
    AUTO_BUF struct buf clean = {0};
    buf_add(&clean, text, size);
    return config_text_clean(&clean, error) && parse_clean(clean.data, variables, error);
}

bool dotenv_load(const char *path, json_t *variables, struct error *error)
{
    AUTO_BUF struct buf text = {0};
    if (!config_text_read(path, &text, error))
        return false;
    if (parse_clean(text.data, variables, error))
        return true;
    fail(error, "%s:%s", path, error->text);
    errno = EINVAL;
    return false;
}
