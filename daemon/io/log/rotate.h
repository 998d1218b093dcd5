/* Opening and rotating a log file. On failure these leave the cause in errno. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

struct log_rotation {
    int64_t max_size; /* 0 for never */
    int64_t retain;
    bool compress;
};

/* Opens for appending, and if allowed for reading. Creates the file and its folders. */
int log_open(const char *path);
/*
 * Moves the file `*fd` from `path` to its next archive, deletes the archives beyond `retain`, and
 * puts a new file in `*fd`: -1 if none can be made. If it cannot be moved, `*fd` stays.
 */
bool log_rotate(int *fd, const char *path, int64_t retain);
