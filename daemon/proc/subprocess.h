/* A short-lived child that works for the daemon: a health command, a compressor, a trial run. */
#pragma once

#include "daemon/proc/mark.h"
#include "daemon/proc/spawn.h"

#define SUBPROCESS_TIMED_OUT (-3)
/* In the `fds` of a subprocess: what it writes there becomes `last_output`. */
#define SUBPROCESS_CAPTURE (-1)

struct subprocess;

/*
 * `status` is as waitpid() gives it, or SUBPROCESS_TIMED_OUT. `last_output` is the last line that
 * it wrote, or "". The subprocess is gone after this.
 */
typedef void subprocess_done_fn(void *data, int status, const char *last_output);

void subprocesses_init(uint64_t (*next_mark)(enum mark_kind kind));
/* Gives it a mark. `timeout_ms` is 0 for none. Whatever it leaves behind is killed. */
struct subprocess *subprocess_run(struct spawn *spawn, int64_t timeout_ms, subprocess_done_fn *done,
                                  void *data, struct error *error);
/* Kills it. `done` will not be called. */
void subprocess_cancel(struct subprocess *subprocess);
/* False if the child was no subprocess. */
bool subprocess_note_exit(pid_t pid, int status);
/* As in "exited with code 7: connection refused". Allocated. */
char *subprocess_outcome(int status, const char *last_output);
