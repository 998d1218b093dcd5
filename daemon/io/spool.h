/*
 * Bytes that wait in a memory file, which outlives the daemon as every descriptor does. The kernel
 * moves the file's offset in the same call that sends, so a crash neither repeats nor skips a byte.
 */
#pragma once

#include "src/base/json.h"

/* Zeroed is empty, and holds no descriptor. */
struct spool {
    int fd;
    size_t size; /* what has been sent counts too, until the spool is cleared */
    size_t sent;
};

/* All of the bytes, or none. */
bool spool_add(struct spool *spool, const char *bytes, size_t size);
/* Appends the whole contents to `out`. */
void spool_read(const struct spool *spool, struct buf *out);
/* Sends on, up to the offset `end`. False, with errno, if the socket took less. */
bool spool_send(struct spool *spool, int socket, size_t end);
void spool_clear(struct spool *spool);

/* NULL if it is empty. */
json_t *spool_save(const struct spool *spool);
/* Drops what was added after it was saved, and returns false if there was any. */
bool spool_restore(struct spool *spool, const json_t *saved);
