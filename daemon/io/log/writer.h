/* One stream's use of a sink. Writers keep their lines apart, and rotate only between lines. */
#pragma once

#include "daemon/io/log/rotate.h"

#include <stddef.h>

/* Its address tells the sink whose line is unfinished. */
struct log_writer {
    struct log_sink *sink; /* NULL for none */
    struct log_rotation rotation;
    const char *record_start; /* how each line starts, if half of one is worse than none */
    uint64_t sent_when; /* how far a device must get to have sent all of this writer's bytes */
    bool inherited;     /* an unfinished line in the file may be its own, from the last daemon */
};

/* Attaches even when the path cannot be opened, which gives false and errno. */
bool log_writer_attach(struct log_writer *writer, const char *path);
/* Creates the file, if attaching left that for later. */
void log_writer_create_file(struct log_writer *writer);
void log_writer_detach(struct log_writer *writer);
bool log_writer_has_company(const struct log_writer *writer);
/*
 * Writes the text, less its first `stamp` bytes if it continues this writer's unfinished line.
 * Returns how many bytes were dropped.
 */
size_t log_writer_write(struct log_writer *writer, const char *text, size_t size, size_t stamp);
/* Whether a device has yet to take this writer's bytes. Adds those given up on to `*dropped`. */
bool log_writer_is_waiting(struct log_writer *writer, size_t *dropped);
/* How many bytes, of any writer, a device has yet to take. */
size_t log_writer_backlog(const struct log_writer *writer);
