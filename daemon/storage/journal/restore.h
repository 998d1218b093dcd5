/* Takes over from the last daemon, after a crash or an update, by reading the journal. */
#pragma once

#include "src/base/json.h"

/* Whether there is a last daemon. */
bool restore_is_needed(void);
/* Whether this version could take over from the journal in `fd`. It changes nothing. */
bool restore_check(int fd, struct error *error);

/* Rebuilds the apps, and acts on nothing yet. `*note` is what journal_leave_note() left, or NULL.
 */
bool restore_read(json_t **note, struct error *error);
