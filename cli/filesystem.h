/* Keeps a command from waiting for ever on one app's hung filesystem. */
#pragma once

#include <stdbool.h>

/* Whether the filesystem that holds `folder` answers within a second. Asked once for each. */
bool filesystem_answers(const char *folder);
