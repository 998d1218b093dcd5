#include "cli/helpers/monit/styled.h"

#include "cli/output/terminal.h"

#include <stdlib.h>
#include <string.h>

#define ESCAPE '\033'

static void apply_code(struct style *style, long code)
{
    if (code == 0)
        *style = (struct style){0};
    else if (code == 1)
        style->bold = true;
    else if (code == 2)
        style->dim = true;
    else if (code == 22)
        style->bold = style->dim = false;
    else if (code == 90) /* grey; and black would vanish on a dark screen */
        *style = (struct style){.dim = true};
    else if (code == 30 || code == 38 || code == 39)
        style->colour = 0;
    else if ((code > 30 && code <= 37) || (code > 90 && code <= 97))
        style->colour = 1 + (int)(code % 10);
}

/* `codes` ends in "m". */
static void apply_codes(struct style *style, const char *codes)
{
    for (char *end;; codes = end + 1) {
        long code = strtol(codes, &end, 10);
        apply_code(style, code);
        /* What follows 38 or 48 describes a colour that there is no pair for. */
        if (code == 38 || code == 48 || *end != ';')
            return;
    }
}

static const char *skip_range(const char *at, const char *end, char low, char high)
{
    while (at < end && *at >= low && *at <= high)
        at++;
    return at;
}

/* `at` is just past the escape. Returns the end of the sequence, as ECMA-48 defines it. */
static const char *read_sequence(const char *at, const char *end, struct style *style)
{
    if (at < end && *at && strchr("]P^_X", *at)) {
        while (at < end && *at != '\a' && *at != ESCAPE)
            at++;
        return at + (at < end && *at == '\a');
    }
    bool has_codes = at < end && *at == '[';
    const char *last =
        has_codes ? skip_range(at + 1, end, ' ', '?') : skip_range(at, end, ' ', '/');
    if (last == end || *last < '0' || *last > '~')
        return last;
    if (has_codes && *last == 'm')
        apply_codes(style, at + 1);
    return last + 1;
}

/* A progress bar redraws itself after a carriage return: keep its last state. */
static const char *last_redraw(const char *line, const char **end)
{
    while (*end > line && (*end)[-1] == '\r')
        --*end;
    const char *carriage_return = memrchr(line, '\r', *end - line);
    return carriage_return ? carriage_return + 1 : line;
}

void styled_split(const char *line, size_t size, styled_run_fn *take, void *data)
{
    const char *end = line + size;
    struct style style = {0};
    AUTO_BUF struct buf text = {0};
    for (const char *at = last_redraw(line, &end); at < end;) {
        const char *start = at;
        while (at < end && *at != ESCAPE && *at != '\t')
            at++;
        buf_clear(&text);
        terminal_add_text(&text, start, at - start);
        if (at < end && *at == '\t')
            buf_add_str(&text, "    ");
        if (text.length > 0)
            take(data, style, text.data);
        if (at < end && *at++ == ESCAPE)
            at = read_sequence(at, end, &style);
    }
}
