/* A short-lived child that works for the daemon: a health command, a compressor, a trial run. */
#pragma once

#include "daemon/proc/mark.h"
#include "daemon/proc/spawn.h"

#define ERRAND_TIMED_OUT (-3)
/* In the `fds` of an errand: what it writes there becomes `said`. */
#define ERRAND_HEARD (-1)

struct errand;

/*
 * `status` is as waitpid() gives it, or ERRAND_TIMED_OUT. `said` is the last line that it wrote,
 * or "". The errand is gone after this.
 */
typedef void errand_done_fn(void *data, int status, const char *said);

void errands_init(uint64_t (*next_mark)(enum mark_kind kind));
/* Gives it a mark. `timeout_ms` is 0 for none. Whatever it leaves behind is killed. */
struct errand *errand_run(struct spawn *spawn, int64_t timeout_ms, errand_done_fn *done, void *data,
                          struct error *error);
/* Kills it. `done` will not be called. */
void errand_cancel(struct errand *errand);
/* False if the child was no errand. */
bool errand_note_exit(pid_t pid, int status);
/* As in "exited with code 7: connection refused". Allocated. */
char *errand_outcome(int status, const char *said);
