/* The setting `rlimits`, in the form that a spawn takes. */
#pragma once

#include "daemon/proc/spawn.h"

#include <jansson.h>

/* Returns how many there are. */
size_t rlimits_read(const json_t *rlimits, struct spawn_limit limits[RLIM_NLIMITS]);
