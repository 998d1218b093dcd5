/* What happened to an app, and why: for subscribers, the daemon's log and `describe`. */
#pragma once

#include "daemon/supervise/model/model.h"

enum event_kind {
    EVENT_START,
    EVENT_ONLINE,
    EVENT_STOP,
    EVENT_EXIT,
    EVENT_ERRORED,
    EVENT_HEALTHY,
    EVENT_UNHEALTHY,
    EVENT_RELOAD,
    EVENT_RELOADED,
    EVENT_RELOAD_FAILED,
    EVENT_DELETE,
    EVENT_WARNING,
};

/* `instance` is NULL for the app as a whole. */
void event_emit(struct app *app, const struct instance *instance, enum event_kind kind,
                const char *format, ...) PRINTF_LIKE(4, 5);

/* Gives `done` the stored ones, oldest first, perhaps before it returns. It only lends them. */
void events_read(struct app *app, void (*done)(void *data, json_t *events), void *data);
/* Call it before the app takes that name. */
void events_rename(struct app *app, const char *name);
void events_forget(struct app *app);

/* For the journal; NULL for nothing. */
json_t *events_save(void);
void events_restore(const json_t *saved);
