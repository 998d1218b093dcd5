/* What happened to an app, and why: for subscribers, the daemon's log and `describe`. */
#pragma once

#include "daemon/supervise/model.h"

/* `instance` is NULL for the app as a whole. */
void event_emit(struct app *app, const struct instance *instance, const char *event,
                const char *format, ...) PRINTF_LIKE(4, 5);

/* The stored ones, oldest first. */
json_t *events_read(struct app *app);
/* Call it before the app takes that name. */
void events_rename(struct app *app, const char *name);
void events_forget(struct app *app);
