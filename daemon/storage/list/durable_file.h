/* Writes that survive a power cut. They run in the background, in order for each file. */
#pragma once

#include "src/base/buf.h"

#include <stdbool.h>

/* `cause` is an errno, or 0. After a failure the file is as it was. */
typedef void durable_done_fn(void *data, int cause);

/* Both take over `text`. The file has mode 0600. */
void durable_replace(const char *path, struct buf *text, durable_done_fn *done, void *data);
void durable_append(const char *path, struct buf *text, durable_done_fn *done, void *data);
