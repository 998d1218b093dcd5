/* What `ignore_watch` leaves out. pm.ini(5) gives the rules. */
#pragma once

#include "src/base/strlist.h"

struct ignore;

/* NULL `patterns` asks for the default: names that start with a dot, and node_modules. */
struct ignore *ignore_new(const char *cwd, const struct strlist *patterns);
void ignore_free(struct ignore *ignore);
/* Adds a path or glob that starts from the app's folder. */
void ignore_add_path(struct ignore *ignore, const char *pattern);
/* `root` is the watched folder that holds `path`: bare names count only below it. */
bool ignore_matches(const struct ignore *ignore, const char *root, const char *path);
