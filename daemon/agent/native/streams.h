/*
 * Which thread may touch each connection, known by its descriptor. The loop has it, except while it
 * is idle: then whoever comes first gets it, the loop to read it or the watchdog to give it away.
 */
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <uv.h>

/* Calls `given` on the loop for each connection that has been given away. */
bool streams_start(uv_loop_t *loop, void (*given)(int fd));

/* For the loop. Forget a connection before its descriptor is closed. */
bool stream_follow(int fd, int queue);
void stream_forget(int fd);
bool stream_mark_idle(int fd);
/* Makes it the loop's again. False if it has been given away. */
bool stream_keep(int fd);

/* For the watchdog. This grows whenever the loop turns or reads. */
uint64_t streams_progress(void);
/* Waits until bytes have come on some connection. */
void streams_await_bytes(void);
/* The next idle connection on which bytes have come, and its queue; or -1. */
int streams_next_waiting(int *queue);
/* Has streams_next_waiting() return it again. */
void stream_put_back(int fd);
/* Does nothing if the loop has come first. */
void stream_give_away(int fd);
