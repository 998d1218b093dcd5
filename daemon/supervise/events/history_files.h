/* The files of the event history. All of this can block, so only history.c's thread calls it. */
#pragma once

#include "src/base/json.h"

void history_files_append(const char *name, const struct buf *lines);
bool history_files_contain(const char *name, const struct buf *line);
/* An array of the events, oldest first. */
json_t *history_files_read(const char *name);
void history_files_rename(const char *name, const char *new_name);
void history_files_remove(const char *name);
