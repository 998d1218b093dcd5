/* A short-lived child that works for the daemon: a health command, a compressor, a trial run. */
#pragma once

#include "daemon/proc/spawn.h"

#define ERRAND_TIMED_OUT (-3)

struct errand;

/* `status` is as waitpid() gives it, or ERRAND_TIMED_OUT. The errand is gone after this. */
typedef void errand_done_fn(void *data, int status);

/* `timeout_ms` is 0 for none. Whatever it leaves behind is killed. */
struct errand *errand_run(const struct spawn *spawn, int64_t timeout_ms, errand_done_fn *done,
                          void *data, struct error *error);
/* Kills it. `done` will not be called. */
void errand_cancel(struct errand *errand);
/* False if the child was no errand. */
bool errand_note_exit(pid_t pid, int status);
