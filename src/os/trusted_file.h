/* Files that a privileged daemon writes in folders where other users can plant links. */
#pragma once

#include <sys/types.h>

/*
 * Like open(), with O_CLOEXEC, O_NOCTTY and, so that a FIFO cannot hold it up, O_NONBLOCK. O_CREAT
 * also creates missing folders. For root, a symbolic link anywhere in the path that another user
 * could have planted gives ELOOP, and so does a hard link.
 */
int trusted_open(const char *path, int flags, mode_t mode);
/* The folder that holds `path`, opened with the same care, for renameat() and unlinkat(). */
int trusted_open_parent(const char *path);
/* Opens `name` in such a folder. It follows no symbolic link at all. */
int trusted_open_at(int folder, const char *name, int flags, mode_t mode);
/* Like strerror(), but it explains ELOOP. */
const char *trusted_strerror(int cause);
