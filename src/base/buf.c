#include "src/base/buf.h"

#include <stdlib.h>
#include <string.h>

char *buf_reserve(struct buf *buf, size_t size)
{
    size_t needed = buf->length + size + 1;
    if (needed > buf->capacity) {
        size_t doubled = buf->capacity ? buf->capacity * 2 : 64;
        buf->capacity = needed > doubled ? needed : doubled;
        buf->data = xreallocarray(buf->data, buf->capacity, 1);
        buf->data[buf->length] = '\0';
    }
    return buf->data + buf->length;
}

void buf_commit(struct buf *buf, size_t size)
{
    buf->length += size;
    buf->data[buf->length] = '\0';
}

void buf_add(struct buf *buf, const void *bytes, size_t size)
{
    char *end = buf_reserve(buf, size);
    if (size > 0)
        memcpy(end, bytes, size);
    buf_commit(buf, size);
}

void buf_add_char(struct buf *buf, char c)
{
    *buf_reserve(buf, 1) = c;
    buf_commit(buf, 1);
}

void buf_add_str(struct buf *buf, const char *text)
{
    buf_add(buf, text, strlen(text));
}

void buf_printf(struct buf *buf, const char *format, ...)
{
    va_list args;
    va_start(args, format);
    AUTO_FREE char *text = xvasprintf(format, args);
    va_end(args);
    buf_add_str(buf, text);
}

void buf_consume(struct buf *buf, size_t size)
{
    if (size == 0)
        return;
    buf->length -= size;
    memmove(buf->data, buf->data + size, buf->length + 1);
}

void buf_clear(struct buf *buf)
{
    buf_consume(buf, buf->length);
}

const char *buf_str(const struct buf *buf)
{
    return buf->data ? buf->data : "";
}

char *buf_take(struct buf *buf)
{
    char *text = buf->data ? buf->data : xstrdup("");
    *buf = (struct buf){0};
    return text;
}

void buf_free(struct buf *buf)
{
    free(buf->data);
    *buf = (struct buf){0};
}
