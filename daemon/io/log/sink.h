/*
 * A destination for logs, shared by everyone who names its path. A file is open only while there
 * is output.
 */
#pragma once

#include "daemon/io/log/device.h"
#include "daemon/io/log/rotate.h"

#include <uthash.h>
#include <uv.h>

struct log_sink {
    UT_hash_handle hh;
    struct log_device *device; /* NULL for a regular file */
    const struct log_writer *last_writer;
    int64_t size;    /* as we left it */
    int64_t dropped; /* since `trouble` began */
    int fd;
    int writers;
    int trouble; /* errno, from a failure until a write succeeds */
    bool mid_line;
    bool written;
    bool is_promised;   /* and not created yet */
    bool cannot_rotate; /* until the file is next opened */
    bool told_cannot_rotate;
    bool is_patient; /* it waits for a slow reader without end */
    char path[];
};

/* With `patient_stdio`, a slow reader of stdout makes the apps wait rather than lose lines. */
void log_sinks_init(uv_loop_t *loop, bool patient_stdio);
void log_sinks_reopen(void);
/* `path` may be spelled as the settings have it, or with its links resolved. */
bool log_sinks_have(const char *path);

struct log_sink *log_sink_acquire(const char *path);
void log_sink_release(struct log_sink *sink);
/* Makes sure that the file exists and can be written, without holding it open. Sets errno. */
bool log_sink_create(struct log_sink *sink);
/* Much quicker, for a file in the home: true if it plainly can be written, or created later. */
bool log_sink_promise(struct log_sink *sink);
/* Opens it if need be, and catches up with what others did: deleted, emptied or added to it. */
bool log_sink_prepare(struct log_sink *sink);
/* Prepare it again afterwards. */
void log_sink_rotate(struct log_sink *sink, const struct log_rotation *rotation);

/* Trouble is reported when it begins and when it ends. Returns `size`. */
size_t log_sink_drop(struct log_sink *sink, size_t size, int cause);
void log_sink_recover(struct log_sink *sink);
