/* Decides when to copy from one pipe to its output, and how much. */
#pragma once

#include "daemon/io/log/output.h"
#include "daemon/io/log/pipe.h"

struct log_stream;

struct log_stream_events {
    /* Nothing has come for a while. */
    void (*quiet)(struct log_stream *stream);
    /* That much could not be written. */
    void (*dropped)(struct log_stream *stream, size_t size);
    /* The pipe has no writer left, and is empty. If the stream is done, it may be freed here. */
    void (*ended)(struct log_stream *stream);
};

struct log_stream {
    struct log_pipe pipe;
    struct log_output output;
    struct log_burst *burst; /* NULL while it is quiet */
    bool ended;
};

bool log_streams_init(const struct log_stream_events *events);
/* While paused, nothing more is taken from the pipes, not even by a flush. */
void log_streams_pause(void);
void log_streams_resume(void);
/* Flushes every stream that is not quiet. */
void log_streams_flush(void);

/* Starts watching the pipe. Sets errno. */
bool log_stream_start(struct log_stream *stream);
/* Queues what is in the pipe now, ahead of what any stream gets later. May set `ended`. */
void log_stream_flush(struct log_stream *stream);
/* What is in the pipe and not queued. The buffer is that of log_pipe_peek(). */
const struct buf *log_stream_peek_rest(const struct log_stream *stream);
void log_stream_add(struct log_stream *stream, const char *text, size_t size);
/* Whether it has ended, and nothing of it is still being written. */
bool log_stream_is_done(const struct log_stream *stream);
/* Stops watching, and leaves the pipe open. */
void log_stream_stop(struct log_stream *stream);
