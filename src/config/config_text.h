/* The text of a file that a person edited. */
#pragma once

#include "src/base/buf.h"
#include "src/base/error.h"

#define CONFIG_SIZE_MAX ((size_t)4 * 1024 * 1024)
#define NO_BREAK_SPACE "\xC2\xA0"

/* Drops a byte order mark and makes every line end in LF. The error starts with "LINE: ". */
bool config_text_clean(struct buf *text, struct error *error);
/* Reads and cleans. The error names `label`. After a failure to read, errno holds the cause. */
bool config_text_read_fd(int fd, const char *label, struct buf *text, struct error *error);
bool config_text_read(const char *path, struct buf *text, struct error *error);
/* The number of the line that `at` is in. */
int config_text_line(const char *text, const char *at);
