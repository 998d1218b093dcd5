/* This process's ends of the queues through which connections move. Known by number. */
#pragma once

#include <stdbool.h>
#include <uv.h>

/* Calls `queued` on the loop while a queue that is being taken from holds connections. */
void queues_start(uv_loop_t *loop, void (*queued)(int number));
/* Its number, or -1. */
int queue_add(void);
/* None of its connections may be idle. */
void queue_remove(int number);
/* Keeps a copy of `fd`, unless it has that end already. */
void queue_set_end(int number, bool sending, int fd);
void queue_configure(int number, bool takes, bool gives);

/* These three are for either thread. */
bool queue_gives(int number);
bool queue_is_empty(int number);
/* Returns 0 or an errno. */
int queue_give(int number, const int *fds, int count);

/* Takes one batch, and returns its size. */
int queue_take(int number, int *fds);
