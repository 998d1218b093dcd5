#pragma once

#include "src/base/json.h"

/* "exited with code 1" or "killed by SIGSEGV", for a status from waitpid(). Allocated. */
char *exit_status_text(int status);
/* Puts exit_code or exit_signal; neither for a negative status. */
void exit_status_put(json_t *object, int status);
/* As a shell would give it: 128 plus a signal. */
int exit_status_code(int status);
