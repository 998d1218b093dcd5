/*
 * The other names of log files: their paths with the links resolved, which is how a file watcher
 * sees them. Any thread may call these.
 */
#pragma once

#include <stdbool.h>

/* Before the file is created, so that no watcher sees it first. It may block. */
void log_alias_add_expected(const char *path);
void log_alias_add_opened(const char *path, int fd);
bool log_alias_exists(const char *name);
/* Forgets those of the logs that have been out of use for a while. */
void log_aliases_prune(bool (*is_in_use)(const char *path));
