/*
 * The system calls on one log. They may block for ever, so they are for a background thread, and
 * for one thread at a time. Writers keep their lines apart, and rotate only between lines.
 */
#pragma once

#include "daemon/io/log/rotate.h"

#include <stdatomic.h>
#include <stddef.h>

/* What is remembered from one use to the next. Only a device stays open in between. */
struct log_file {
    const char *path;
    int64_t size; /* as we left it */
    uint32_t inode;
    uint32_t last_writer; /* whose line is unfinished; 0 if that is not known */
    int fd;
    bool is_device : 1;
    bool is_regular : 1; /* the daemon's stdout is a device, and may be this too */
    bool is_patient : 1; /* it waits for a slow reader without end */
    bool is_slow : 1;
    bool is_unread : 1; /* its reader has been given up on */
    bool mid_line : 1;
    bool written : 1;
    bool cannot_rotate : 1;

    /* The loop may use these two at any time. */
    atomic_bool has_progressed;
    atomic_bool is_abandoned; /* nothing more may be written or emptied */
};

/* One stream's use of a log. */
struct log_writer {
    struct log_rotation rotation;
    const char *record_start; /* how each line starts, if half of one is worse than none */
    uint32_t id;
    bool inherited; /* an unfinished line in the file may be its own, from the last daemon */
    bool is_alone;
};

struct log_write {
    struct log_writer writer;
    const char *text;
    size_t size;
    size_t stamp; /* so much is left out if the text continues this writer's unfinished line */

    size_t dropped;
    int rotation_error;
    bool rotated;
};

/* For the loop. A few descriptors are held in reserve, so that running out costs no output. */
void log_files_hold_spares(void);

/* These give false with errno. */
bool log_file_write(struct log_file *file, struct log_write *write);
/* Creates it if need be. */
bool log_file_reopen(struct log_file *file);
bool log_file_empty(struct log_file *file);
/* Whether log_file_write() is likely to work on this path. It may create the file. */
bool log_file_check(const char *path);

/* Closes it, unless it is a device: closing a FIFO would end its reader. */
void log_file_close_if_regular(struct log_file *file);
