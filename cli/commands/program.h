#pragma once

#include "src/base/strlist.h"

/* Becomes another of pm's programs, in the same home. Returns the exit code if it cannot. */
int program_exec(const struct strlist *argv);
