/*
 * Everything that the next daemon needs in order to carry on. It lives in a memory file that the
 * keeper holds, so it needs no disk and is gone when there is nothing left to take over.
 */
#pragma once

#include "src/base/json.h"

#include <sys/types.h>

/* Appends what has changed, as one step. */
void journal_commit(void);
/* Writes it anew, from what is in memory. */
void journal_rewrite(void);
/* For a new child, before it executes its program: records its pid for the instance. */
void journal_announce(pid_t pid, void *instance);
/* Takes over `note`, which restore_read() gives to the next daemon. */
void journal_leave_note(json_t *note);
