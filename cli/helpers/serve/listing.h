#pragma once

#include "cli/helpers/serve/folder.h"
#include "src/base/buf.h"

/* Writes an HTML index of the open folder `fd`, which is served at `path`. */
void listing_write(struct buf *out, const struct folder *folder, int fd, const char *path);
