/* Reading a pipe in two steps, so that a kill in between loses nothing, and sizing it. */
#pragma once

#include "src/base/buf.h"

#include <stdbool.h>
#include <sys/types.h>

/* The most that a pipe is grown to, and so the bound on a line that is kept whole. */
#define LOG_LINE_MAX ((size_t)1024 * 1024)

struct log_pipe {
    int fd;
    int capacity; /* 0 until asked */
    int grown_by;
};

/* Call it early: a user who has many pipes gets only tiny new ones. */
bool log_pipes_init(void);
/* Gives the memory behind log_pipe_peek() back to the system. */
void log_pipes_rest(void);

size_t log_pipe_pending(const struct log_pipe *pipe);
/* Whether every writer has closed it. */
bool log_pipe_is_hung_up(const struct log_pipe *pipe);
/* Copies up to `size` bytes from `offset`, without removing them, to a buffer that all share. */
struct buf *log_pipe_peek(const struct log_pipe *pipe, size_t offset, size_t size);
void log_pipe_consume(const struct log_pipe *pipe, size_t size);

size_t log_pipe_capacity(struct log_pipe *pipe);
bool log_pipe_grow(struct log_pipe *pipe);
void log_pipe_shrink(struct log_pipe *pipe);
