/* A growing run of bytes. Zeroed is empty; once anything is added, `data` ends in a NUL. */
#pragma once

#include "src/base/alloc.h"

struct buf {
    char *data;
    size_t length;
    size_t capacity;
};

#define AUTO_BUF __attribute__((cleanup(buf_free)))

/* Makes room for `size` more bytes and returns where they go; buf_commit() then counts them. */
char *buf_reserve(struct buf *buf, size_t size);
void buf_commit(struct buf *buf, size_t size);

void buf_add(struct buf *buf, const void *bytes, size_t size);
void buf_add_char(struct buf *buf, char c);
void buf_add_str(struct buf *buf, const char *text);
void buf_printf(struct buf *buf, const char *format, ...) PRINTF_LIKE(2, 3);

/* Drops the first `size` bytes. */
void buf_consume(struct buf *buf, size_t size);
void buf_clear(struct buf *buf);
/* The contents, or "" when there are none. */
const char *buf_str(const struct buf *buf);
/* Hands the contents to the caller as a string and leaves the buffer empty. */
char *buf_take(struct buf *buf);
void buf_free(struct buf *buf);
