/* A log that is not a regular file of ours: a FIFO, terminal or socket, or the daemon's stdout. */
#pragma once

#include <sys/types.h>

/* Call it at the start, and when stderr has become another file. */
void log_device_inspect_stdio(void);
/* 1 or 2 for a name of the daemon's stdout or stderr, else -1. The two are 1 if they are one. */
int log_device_stdio_number(const char *path);
int log_device_open_stdio(int number);
/* Like write(). EAGAIN if the reader takes nothing for `patience_ms`, which is -1 for no end. */
ssize_t log_device_write(int fd, const char *bytes, size_t size, int patience_ms);
