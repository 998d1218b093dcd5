/* Paths as the user wrote them: nothing here follows a symbolic link. Results are allocated. */
#pragma once

/* The working folder, through $PWD when that names it. NULL when the folder is gone. */
char *path_current(void);
/* `path` taken from `base` unless it is absolute, without "." parts and doubled slashes. */
char *path_join(const char *base, const char *path);
char *path_parent(const char *path);
/* Points into `path`. */
const char *path_name(const char *path);
/* The rest of `path` below `folder`: "" for the folder itself, NULL if it lies outside. */
const char *path_below(const char *folder, const char *path);
