/* A log that is not a regular file of ours: a FIFO, terminal or socket, or the daemon's stdout. */
#pragma once

#include "src/base/buf.h"

#include <stdbool.h>
#include <stdint.h>

/* Writing never blocks: what the reader has not taken yet waits in the backlog. */
struct log_device {
    struct buf backlog;
    uint64_t accepted;   /* bytes ever added to it */
    int64_t progress_ms; /* when it last began or shrank */
    bool may_block;      /* the descriptor's flags are not ours to change */
};

/* 1 or 2 for a name of the daemon's stdout or stderr, else -1. The two are 1 if they are one. */
int log_device_stdio_number(const char *path);
int log_device_open_stdio(int number);

struct log_device *log_device_new(int fd);
void log_device_free(struct log_device *device);
void log_device_add(struct log_device *device, const char *bytes, size_t size);
/* Sends as much of the backlog as the reader takes. False, with errno, if it never will. */
bool log_device_send(struct log_device *device, int fd);
