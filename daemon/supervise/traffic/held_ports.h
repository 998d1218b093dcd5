/*
 * The TCP ports of a plain Node app. The app binds and accepts by itself, and agent/plain.cjs gives
 * the daemon a copy of each socket. Between two processes that copy keeps connections waiting, and
 * the next process inherits it. Idle HTTP connections wait too, in a queue: a socket pair into
 * which the draining process puts them, and from which the next one takes them.
 */
#pragma once

#include "daemon/supervise/model/model.h"

/* For one instance: what a spawn has room for, after the standard streams and the channel. */
#define HELD_PORTS_MAX 4

/* From the agent: it listens on a socket, has closed one, wants a queue, or has drained. */
void held_ports_handle_message(struct instance *instance, const json_t *message);
/* Whether one waits for a process to listen on it. */
bool held_ports_are_waiting(const struct instance *instance);
/* Asks the process to stop accepting and finish its requests. False if it cannot be asked. */
bool held_ports_drain(const struct instance *instance);

/*
 * Appends the sockets to a new process's descriptors. Returns the text that tells its agent which
 * is which, allocated.
 */
char *held_ports_pass(const struct instance *instance, int *fds, int *fd_count);
void held_ports_note_process_end(struct instance *instance);
/* Closes those that no process is going to take. Returns when to call again, or 0. */
int64_t held_ports_update(struct app *app);
void held_ports_close(struct instance *instance);

/* NULL if it has none. */
json_t *held_ports_save(const struct instance *instance);
void held_ports_restore(struct instance *instance, const json_t *saved);
