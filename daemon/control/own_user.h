/* The name of the daemon's own user. It is looked up only if somebody wants to see it. */
#pragma once

#include "daemon/loop/loop.h"

/* Calls `done`, perhaps at once, when the name is known or its lookup is taking too long. */
void own_user_look_up(loop_fn *done, void *data);
/* The number, while the name is not known. */
const char *own_user_name(void);
