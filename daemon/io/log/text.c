#include "daemon/io/log/text.h"

#include <stdlib.h>

#define LONG_TEXT ((size_t)32 * 1024)

struct log_text *log_text_copy(const char *bytes, size_t size)
{
    struct log_text *text = xcalloc(1, sizeof *text);
    buf_add(&text->bytes, bytes, size);
    return log_text_hold(text);
}

struct log_text *log_text_borrow(struct buf *buffer, size_t size)
{
    if (size < LONG_TEXT)
        return log_text_copy(buffer->data, size);
    struct log_text *text = xmalloc(sizeof *text);
    *text = (struct log_text){.bytes = *buffer, .lender = buffer};
    text->bytes.length = size;
    *buffer = (struct buf){0};
    return log_text_hold(text);
}

struct log_text *log_text_hold(struct log_text *text)
{
    text->holders++;
    return text;
}

void log_text_drop(struct log_text *text)
{
    if (!text || --text->holders > 0)
        return;
    if (text->lender && !text->lender->data)
        *text->lender = text->bytes;
    else
        buf_free(&text->bytes);
    free(text);
}
