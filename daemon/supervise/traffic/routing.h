/* Puts an app's instances in and out of rotation, and closes its cluster's unused sockets. */
#pragma once

#include "daemon/supervise/model/model.h"

/* Sets each process's `serving`. Returns when to call again, or 0. */
int64_t routing_update(struct app *app);
/* Whether the file of a closed socket is still being removed. If so, the app must not be freed. */
bool routing_is_closing(const struct app *app);
