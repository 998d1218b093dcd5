/* Splits a stream of bytes into lines, looking at each byte once. Zeroed is empty. */
#pragma once

#include "src/base/buf.h"

#include <stdbool.h>
#include <sys/types.h>

struct line_reader {
    struct buf input;
    size_t taken;   /* the input before this has been given out */
    size_t scanned; /* and there is no newline between that and this */
};

/* Without its newline. It lasts until the reader is given more input, trimmed or freed. */
struct line {
    const char *text;
    size_t size;
};

bool line_starts_with(struct line line, const char *prefix);

#define AUTO_LINE_READER __attribute__((cleanup(line_reader_free)))

void line_reader_add(struct line_reader *reader, const char *bytes, size_t size);
/* Adds up to `size` bytes from a socket, without waiting. Returns what recv() does. */
ssize_t line_reader_receive(struct line_reader *reader, int fd, size_t size);

/* False if no whole line is left, and `line` is then the unfinished one. */
bool line_reader_next(struct line_reader *reader, struct line *line);
/* Whether there is input that line_reader_next() has not looked at. */
bool line_reader_has_unscanned(const struct line_reader *reader);

/* Forgets the lines that were given out, and frees the memory if nothing else is left. */
void line_reader_trim(struct line_reader *reader);
void line_reader_free(struct line_reader *reader);
