/* Learns of exits: of the daemon's own children, and of those that passed to the keeper. */
#pragma once

#include "daemon/loop/loop.h"

#include <sys/types.h>

/*
 * The status stays with the kernel until this returns, so it must record what it learns. After a
 * crash the same exit can be reported again. It may be EXIT_UNKNOWN.
 */
typedef void exit_fn(pid_t pid, int status, bool own_child);

void reaper_init(exit_fn *exited);
/* Reports, now, the exits that the keeper has passed on. */
void reaper_collect(void);
/* Asks the kernel, for when a report may be late. The status is EXIT_UNKNOWN once it is reaped. */
bool reaper_has_exited(pid_t pid, int *status);

/* Also reports a process that neither the daemon nor the keeper is the parent of. */
void reaper_follow_non_child(pid_t pid);
