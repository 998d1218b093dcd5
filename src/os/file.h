/* Whole-file and descriptor helpers. On failure they leave the cause in errno. */
#pragma once

#include "src/base/buf.h"

#include <stdbool.h>
#include <sys/stat.h>

/* Closes the descriptor when it goes out of scope. */
#define AUTO_CLOSE __attribute__((cleanup(fd_close)))
/* Closes it unless it is -1, then sets it to -1. Keeps errno. */
void fd_close(int *fd);

/* Appends what is left to read. More than `limit` bytes is EFBIG. */
bool fd_read_all(int fd, struct buf *out, size_t limit);
bool fd_write_all(int fd, const void *bytes, size_t size);
bool file_read(const char *path, struct buf *out, size_t limit);
/* Like mkdir -p. */
bool folder_create(const char *path, mode_t mode);
bool file_is_same(const struct stat *a, const struct stat *b);
/* Gives the file the mode of `model`, and its owner and group where that is allowed. */
void file_copy_access(int fd, const struct stat *model);
