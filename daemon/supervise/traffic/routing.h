/* Which of an app's instances get connections, and for how long its cluster's sockets stay open. */
#pragma once

#include "daemon/supervise/model/model.h"

/* Sets each process's `serving`. Returns when to call again, or 0. */
int64_t routing_update(struct app *app);
/* Whether some instance serves or is going to. */
bool routing_wanted(const struct app *app);
/* Whether the file of a closed socket is still being removed. If so, the app must not be freed. */
bool routing_is_closing(const struct app *app);
