/*
 * A destination for logs, shared by everyone who names its path. Requests are queued, and carried
 * out in order on a background thread. When that makes no progress for ten seconds the sink hangs:
 * its requests fail with LOG_HANGS, and it takes no more until the thread returns.
 */
#pragma once

#include "daemon/io/log/file.h"
#include "daemon/io/log/text.h"

#include <errno.h>

#define LOG_HANGS ETIME

struct log_sink;

/* `cause` is an errno, or 0. `dropped` is how much of a write is lost. Never called at once. */
typedef void log_sink_done_fn(void *data, size_t dropped, int cause);

/* With `patient_stdio`, a slow reader of stdout makes the apps wait rather than lose lines. */
void log_sinks_init(bool patient_stdio);
/* For any thread. */
bool log_sinks_have(const char *path);
/* Calls `visit` for each sink that is in use. */
void log_sinks_visit(void (*visit)(void *data, struct log_sink *sink), void *data);
/* Whether some sink has requests, and has made progress within `patience_ms`. */
bool log_sinks_are_working(int64_t patience_ms);
/* Like strerror(), for the causes that sinks give. */
const char *log_strerror(int cause);

struct log_sink *log_sink_acquire(const char *path);
void log_sink_release(struct log_sink *sink);
const char *log_sink_path(const struct log_sink *sink);
bool log_sink_is_shared(const struct log_sink *sink);
bool log_sink_is_device(const struct log_sink *sink);
bool log_sink_is_busy(const struct log_sink *sink);
bool log_sink_hangs(const struct log_sink *sink);

/* Trouble is reported when it begins and when it ends. False if the text was dropped at once. */
bool log_sink_write(struct log_sink *sink, const struct log_writer *writer, struct log_text *text,
                    size_t stamp, log_sink_done_fn *done, void *data);
/* These two are not for a sink that hangs. */
void log_sink_reopen(struct log_sink *sink, log_sink_done_fn *done, void *data);
void log_sink_empty(struct log_sink *sink, log_sink_done_fn *done, void *data);
