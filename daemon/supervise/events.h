/* What happened to an app, and why: for subscribers, the daemon's log and `describe`. */
#pragma once

#include "daemon/supervise/model.h"

/* `instance` is NULL for the app as a whole. */
void event_emit(const struct app *app, const struct instance *instance, const char *event,
                const char *format, ...) PRINTF_LIKE(4, 5);

/* The stored ones, oldest first. */
json_t *events_read(const char *app_name);
void events_forget(const char *app_name);
