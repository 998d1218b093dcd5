/* The daemon's own log: time-stamped lines, on stderr until a file is chosen. */
#pragma once

#include "src/base/alloc.h"

#include <stdint.h>

/* From now on the lines go to `path`, which also becomes stderr, and rotate. */
void daemon_log_to_file(const char *path, int64_t max_size, int64_t retain);
/* Control characters in the text are escaped. */
void daemon_log(const char *format, ...) PRINTF_LIKE(1, 2);

void daemon_log_reopen(void);
/* NULL while the lines go to the original stderr. */
const char *daemon_log_path(void);
