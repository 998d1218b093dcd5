/* Rewrites JSON5 as JSON, line for line, and leaves the grammar to jansson. */
#include "cli/config/formats.h"

#include "src/base/text.h"
#include "src/config/config_text.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>

struct rewriter {
    const char *at;
    struct buf out;
    int depth;
    int containers;
    bool after_value;
    bool needs_node;
    struct error *error;
};

/* The end of the spaces and comments at `at`. It stops at a comment that is never closed. */
static const char *skip_space(const char *at)
{
    for (const char *close;;) {
        if (isspace((unsigned char)*at))
            at++;
        else if (text_starts_with(at, NO_BREAK_SPACE))
            at += 2;
        else if (text_starts_with(at, "//"))
            at += strcspn(at, "\n");
        else if (text_starts_with(at, "/*") && (close = strstr(at + 2, "*/")))
            at = close + 2;
        else
            return at;
    }
}

static void keep_line_breaks(struct rewriter *rewriter, const char *end)
{
    for (; rewriter->at < end; rewriter->at++)
        if (*rewriter->at == '\n')
            buf_add_char(&rewriter->out, '\n');
    buf_add_char(&rewriter->out, ' ');
}

static bool expression(struct rewriter *rewriter)
{
    rewriter->needs_node = true;
    int length = (int)strcspn(rewriter->at, " ,\n");
    return fail(rewriter->error, "%.*s is not JSON", length < 40 ? length : 40, rewriter->at);
}

/* `at` is after a backslash. Returns how many bytes it took, or 0 for an escape of JavaScript's. */
static size_t rewrite_escape(struct buf *out, const char *at)
{
    if (*at == 'x' && isxdigit((unsigned char)at[1]) && isxdigit((unsigned char)at[2])) {
        buf_printf(out, "\\u00%.2s", at + 1);
        return 3;
    }
    if (!*at || isdigit((unsigned char)*at) || *at == 'x' || text_starts_with(at, "u{"))
        return 0;
    if (strchr("\"\\/bfnrtu", *at))
        buf_printf(out, "\\%c", *at);
    else if (*at == 'v' || *at == '\t')
        buf_add_str(out, *at == 'v' ? "\\u000b" : "\\t");
    else if (*at != '\n')
        buf_add_char(out, *at);
    return 1;
}

static bool rewrite_string(struct rewriter *rewriter)
{
    struct buf *out = &rewriter->out;
    const char *at = rewriter->at;
    buf_add_char(out, '"');
    for (char quote = *at++; *at != quote;) {
        size_t taken = text_utf8_length(at, strnlen(at, 4));
        if (*at == '\0' || *at == '\n')
            return fail(rewriter->error, "a string is not closed on its line");
        if (taken == 0)
            return fail(rewriter->error, "a byte that is not UTF-8; save the file as UTF-8");
        if (text_starts_with(at, "\\u0000") || text_starts_with(at, "\\x00"))
            return fail(rewriter->error, "a string cannot hold a NUL");
        if (*at == '\\' && (taken = 1 + rewrite_escape(out, at + 1)) == 1)
            return expression(rewriter);
        if (*at == '"' || iscntrl((unsigned char)*at))
            buf_printf(out, "\\u%04x", *at);
        else if (*at != '\\')
            buf_add(out, at, taken);
        at += taken;
    }
    buf_add_char(out, '"');
    keep_line_breaks(rewriter, at + 1);
    return true;
}

static bool rewrite_number(struct rewriter *rewriter)
{
    const char *start = rewriter->at, *digits = start + (*start == '-' || *start == '+');
    char *end;
    double number = strtod(start, &end);
    bool octal = digits[0] == '0' && isalnum((unsigned char)digits[1]) && !strchr("xXe", digits[1]);
    if (end == start || octal || isalpha((unsigned char)*digits) ||
        (rewriter->after_value && digits != start))
        return expression(rewriter);
    /* A double would lose the last digits of a long id. */
    if (number > 0x1p53 || number < -0x1p53)
        json_write_string(&rewriter->out, start, end - start);
    else
        buf_printf(&rewriter->out, "%.17g", number == 0 ? 0 : number);
    rewriter->at = end;
    return true;
}

static size_t word_length(const char *at)
{
    size_t length = 0;
    while (isalnum((unsigned char)at[length]) || at[length] == '_' || at[length] == '$' ||
           (unsigned char)at[length] > 0xC2 || (length > 0 && (at[length] & 0xC0) == 0x80))
        length++;
    return length;
}

static bool rewrite_value(struct rewriter *rewriter)
{
    const char *at = rewriter->at;
    size_t length = word_length(at);
    AUTO_FREE char *word = xstrndup(at, length);
    if (*at == '"' || *at == '\'')
        return rewrite_string(rewriter);
    if (length > 0 && *skip_space(at + length) == ':')
        json_write_string(&rewriter->out, at, length);
    else if (text_equal(word, "true") || text_equal(word, "false") || text_equal(word, "null"))
        buf_add_str(&rewriter->out, word);
    else if (text_equal(word, "True") || text_equal(word, "False"))
        buf_add_str(&rewriter->out, *word == 'T' ? "true" : "false");
    else
        return rewrite_number(rewriter);
    rewriter->at += length;
    return true;
}

static bool rewrite_token(struct rewriter *rewriter)
{
    char first = *rewriter->at;
    if (text_starts_with(rewriter->at, "/*"))
        return fail(rewriter->error, "a comment is never closed");
    if (!strchr("{}[]:,", first)) {
        bool ok = rewrite_value(rewriter);
        rewriter->after_value = true;
        return ok;
    }
    bool opens = first == '{' || first == '[', closes = first == '}' || first == ']';
    rewriter->depth += opens - closes;
    if (opens && ++rewriter->containers > CONFIG_CONTAINERS_MAX)
        return fail(rewriter->error, "over the limit of %d lists and objects",
                    CONFIG_CONTAINERS_MAX);
    if (rewriter->depth > CONFIG_DEPTH_MAX)
        return fail(rewriter->error, "nested over the limit of %d levels", CONFIG_DEPTH_MAX);
    char next = *skip_space(++rewriter->at);
    if (first != ',' || !rewriter->after_value || (next != '}' && next != ']'))
        buf_add_char(&rewriter->out, first);
    rewriter->after_value = closes;
    return true;
}

json_t *json5_read(const char *label, const char *text, bool *needs_node, struct error *error)
{
    struct rewriter rewriter = {.at = text, .error = error};
    bool ok = true;
    for (keep_line_breaks(&rewriter, skip_space(text)); ok && *rewriter.at;)
        if ((ok = rewrite_token(&rewriter)))
            keep_line_breaks(&rewriter, skip_space(rewriter.at));
    *needs_node = rewriter.needs_node;

    json_error_t problem;
    json_t *document = ok ? json_loads(rewriter.out.data, JSON_DECODE_ANY, &problem) : NULL;
    buf_free(&rewriter.out);
    if (!ok)
        fail(error, "%s:%d: %s", label, config_text_line(text, rewriter.at), error->text);
    else if (!document)
        fail(error, "%s:%d: %s", label, problem.line, problem.text);
    return document;
}
