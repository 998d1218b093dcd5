/* The files are on the daemon's machine, so with --host the whole command runs there. */
#pragma once

#include "cli/command.h"

#define LOGS_REMOTE_FLAG "from-stdin"

/* Becomes ssh. Returns the exit code if it cannot. */
int logs_run_remotely(const struct invocation *call);
/* On the far side: fills in the invocation, and whether the user has a terminal and colours. */
bool logs_read_remote_call(struct invocation *call, bool *to_terminal, bool *colour);
