/* Opens what may be served from a folder, and nothing else. */
#pragma once

#include <stdbool.h>
#include <sys/stat.h>

struct folder {
    const char *path; /* resolved for each request, so a deploy may replace it */
    bool serves_dotfiles;
};

/* True if no part of `path` is "..", or a name that the folder hides. */
bool folder_allows(const struct folder *folder, const char *path);
/*
 * Opens a regular file or a folder for reading. -1 leaves the cause in errno: EACCES also for
 * other kinds of file, and for links that lead outside or to something hidden.
 */
int folder_open(const struct folder *folder, const char *path, struct stat *status);
