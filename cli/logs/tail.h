/* Finding the last lines of a file without reading the rest. */
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>

/* Readers take a longer line in pieces of this size. */
#define TAIL_LINE_MAX ((size_t)1024 * 1024)

/* With no `accepts`, every line counts. It gets lines without their newline. */
struct line_filter {
    bool (*accepts)(const void *context, const char *line, size_t size);
    const void *context;
};

/* The line may end in a newline. */
bool line_filter_accepts(const struct line_filter *filter, const char *line, size_t size);
/* Where the last `count` accepted lines before `end` start. */
off_t tail_offset(int fd, off_t end, int64_t count, const struct line_filter *filter);
