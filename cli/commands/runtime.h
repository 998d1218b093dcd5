#pragma once

#include "cli/command.h"

/* Becomes a daemon in the foreground that runs the arguments. Returns the exit code if it cannot.
 */
int runtime_exec(const struct invocation *call);
