/* Decides when to copy from one pipe to its output, and how much. */
#pragma once

#include "daemon/io/log/output.h"
#include "daemon/io/log/pipe.h"

#include <uv.h>

struct log_stream;

struct log_stream_events {
    /* Nothing has come for a while. */
    void (*quiet)(struct log_stream *stream);
    /* The pipe has no writer left, and all of it is copied. The stream may be freed here. */
    void (*ended)(struct log_stream *stream);
};

struct log_stream {
    struct log_pipe pipe;
    struct log_output output;
    struct log_burst *burst; /* NULL while it is quiet */
    bool ended;
};

bool log_streams_init(uv_loop_t *loop, const struct log_stream_events *events);
/* Blocks until slow readers have taken everything, or have stopped reading. */
void log_streams_finish(void);

/* Starts watching the pipe. Sets errno. */
bool log_stream_start(struct log_stream *stream);
/* Copies what is in the pipe now, unless a slow reader is in the way. May set `ended`. */
void log_stream_flush(struct log_stream *stream);
void log_stream_add(struct log_stream *stream, const char *text, size_t size);
/* Stops watching, and leaves the pipe open. */
void log_stream_stop(struct log_stream *stream);
