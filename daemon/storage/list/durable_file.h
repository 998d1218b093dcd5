/* Writes that survive a power cut. They run in the background, in order for each file. */
#pragma once

#include "src/base/buf.h"

#include <stdbool.h>

#define DURABLE_READ_MAX ((size_t)1 << 30)

/* `cause` is an errno, or 0. After a failure the file is as it was, except after ETIMEDOUT: that
 * write may still happen. */
typedef void durable_done_fn(void *data, int cause);

/* Both take over `text`. The file has mode 0600. */
void durable_replace(const char *path, struct buf *text, durable_done_fn *done, void *data);
void durable_append(const char *path, struct buf *text, durable_done_fn *done, void *data);
/* A file that is not there counts as removed. */
void durable_remove(const char *path, durable_done_fn *done, void *data);
/* Reads into `*text`, which must last until `done`, after the writes that were asked for before. */
void durable_read(const char *path, struct buf *text, durable_done_fn *done, void *data);
/* Like strerror(), but it explains ETIMEDOUT. */
const char *durable_strerror(int cause);
