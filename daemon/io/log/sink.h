/*
 * A destination for logs, shared by everyone who names its path. It keeps their lines apart,
 * rotates between lines, and reports trouble. A file is open only while there is output.
 */
#pragma once

#include "daemon/io/log/rotate.h"

#include <uv.h>

struct log_sink;

/* Its address tells the sink whose line is unfinished. */
struct log_writer {
    struct log_sink *sink; /* NULL for none */
    struct log_rotation rotation;
    uint64_t sent_when; /* how far a device must get to have sent all of this writer's bytes */
    bool inherited;     /* an unfinished line in the file may be its own, from the last daemon */
};

/* With `patient_stdio`, a slow reader of stdout makes the apps wait rather than lose lines. */
void log_sinks_init(uv_loop_t *loop, bool patient_stdio);
void log_sinks_reopen(void);
bool log_sinks_have(const char *path);

/* Attaches even when the path cannot be opened, which gives false and errno. */
bool log_writer_attach(struct log_writer *writer, const char *path);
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
