/* The daemon's own log: time-stamped lines, on stderr until a file is chosen. */
#pragma once

#include "src/base/alloc.h"

#include <stdbool.h>
#include <stdint.h>

/* Call it in the keeper, before it starts a daemon. */
void daemon_log_init(void);
/* From now on, a background thread writes the lines that this thread logs. */
void daemon_log_use_background(void);
/* Once, before the first line: the lines go to `path`, which also becomes stderr, and rotate. */
void daemon_log_to_file(const char *path, int64_t max_size, int64_t retain);

/* For any thread. Control characters in the text are escaped. */
void daemon_log(const char *format, ...) PRINTF_LIKE(1, 2);
/* For the keeper, and before an exec. Writes the lines that wait and then this one; may block. */
void daemon_log_now(const char *format, ...) PRINTF_LIKE(1, 2);

void daemon_log_reopen(void);
/* Whether lines are being written, and have been for less than `patience_ms`. */
bool daemon_log_is_writing(int64_t patience_ms);
/* NULL while the lines go to the original stderr. */
const char *daemon_log_path(void);
