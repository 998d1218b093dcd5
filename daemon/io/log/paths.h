/* What the rest of this folder needs of paths.c, beyond log.h. */
#pragma once

#include <stdbool.h>

#define LOG_PATH_NOWHERE "/dev/null"

void log_paths_default_to_stdio(bool to_stdio);
/* Whether out_file, error_file or log_file holds a path of the user's choice. */
bool log_path_is_named(const char *setting);
