#pragma once

#include "src/base/json.h"

#include <sys/types.h>

/* What `pmd --check-journal` prints when it could take over. */
#define UPDATE_TRIAL_PASSED "pmd can take over"

/* The connection of the client that asked the last daemon to update, or -1. */
int update_claim_client(const json_t *note);
/* Tells that client how it went. `succeeded_pid` is the daemon that this keeper replaced, or 0. */
void update_answer(int fd, const json_t *note, pid_t succeeded_pid);
