#pragma once

#include "cli/command.h"

/* For one command, or with NULL the list of commands. Returns the exit code. */
int help_print(const struct command *command, bool json);
