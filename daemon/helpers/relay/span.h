/* A run of bytes within a buffer that belongs to someone else. */
#pragma once

#include <stdbool.h>
#include <string.h>
#include <strings.h>

struct span {
    const char *start;
    size_t length;
};

static inline bool span_is(struct span span, const char *text)
{
    return span.length == strlen(text) && strncasecmp(span.start, text, span.length) == 0;
}

static inline bool span_starts_with(struct span span, const char *text)
{
    return span.length >= strlen(text) && strncasecmp(span.start, text, strlen(text)) == 0;
}

/* Returns what precedes the separator, and leaves in `rest` what follows it. */
static inline struct span span_cut(struct span *rest, char separator)
{
    const char *found = memchr(rest->start, separator, rest->length);
    struct span first = {rest->start, found ? (size_t)(found - rest->start) : rest->length};
    size_t used = first.length + (found != NULL);
    *rest = (struct span){rest->start + used, rest->length - used};
    return first;
}

static inline bool span_is_space(char c)
{
    return c == ' ' || c == '\t' || c == '\r';
}

static inline struct span span_trim(struct span span)
{
    while (span.length > 0 && span_is_space(*span.start))
        span = (struct span){span.start + 1, span.length - 1};
    while (span.length > 0 && span_is_space(span.start[span.length - 1]))
        span.length--;
    return span;
}
