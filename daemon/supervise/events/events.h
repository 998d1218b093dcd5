/* What happened to an app, and why: for subscribers, the daemon's log and `describe`. */
#pragma once

#include "daemon/supervise/events/event_buffer.h"
#include "daemon/supervise/model/model.h"

/* Their names and fields are in a table in events.c, and in pm-protocol(7). */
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
    EVENT_RENAME,
    EVENT_DELETE, /* it also removes the app's history */
    EVENT_WARNING,
    EVENT_KIND_COUNT,
};

/* `instance` is NULL for the app as a whole. */
void event_emit(struct app *app, const struct instance *instance, enum event_kind kind,
                const char *format, ...) PRINTF_LIKE(4, 5);
/* The same with more members, a few KiB at most. Takes over `fields`. */
void event_emit_with(struct app *app, const struct instance *instance, enum event_kind kind,
                     json_t *fields, const char *format, ...) PRINTF_LIKE(5, 6);

/* For an event that is being emitted. It points into the app, and into `script`, which it fills. */
struct event_source event_source_of(const json_t *event, struct buf *script);

/* The stored ones: see history_read(). */
void events_read(struct app *app, void (*done)(void *data, json_t *events), void *data);
/* Call it before the app takes that name. */
void events_rename(struct app *app, const char *name);

/* For the journal. */
json_t *events_save(void);
void events_restore(const json_t *saved);
