/* Reads one log by its path, line by line, through rotation, deletion and emptying. */
#pragma once

#include "cli/logs/tail.h"

#include <sys/stat.h>

struct log_reader {
    const char *path;
    int fd; /* -1 while there is no file to read */
    off_t offset;
    bool has_unfinished_line; /* at `offset` */
    bool fell_behind;         /* set when rotated files may have gone before it got to them */
    /* A line comes with its newline, unless it is unfinished or a piece of a very long one. */
    void (*on_line)(struct log_reader *reader, const char *line, size_t size);
};

enum log_progress {
    LOG_CAUGHT_UP,
    LOG_MORE,
    LOG_NEW_FILE, /* `fd` has changed, and there may be more */
};

/* Opens the path, if it is a regular file. Sets errno. */
bool log_reader_open(struct log_reader *reader, struct stat *file);
/* Hands on the lines up to `end`, in this file alone. */
void log_reader_read_to(struct log_reader *reader, off_t end, bool unfinished_too);
/* Hands on a bounded batch of lines. */
enum log_progress log_reader_step(struct log_reader *reader, bool unfinished_too);
