/*
 * Numbers the events, and keeps the latest in a memory file that outlives the daemon. Subscribers
 * resume from it, and the next daemon finds there what the history files still lack.
 */
#pragma once

#include "src/base/json.h"

/* What an event is about, as targets see it. It is kept too, since the app may be gone later. */
struct event_source {
    const char *name;
    const char *namespace;
    const char *script; /* its whole path */
    int id;             /* -1 for the app as a whole */
};

struct event_record {
    int64_t seq;
    struct event_source source;
    const char *json;
};

/* The last number that was given out, or 0. */
int64_t event_buffer_last_seq(void);
/* All from this one on are kept. With none, it is the next number. */
int64_t event_buffer_oldest_seq(void);
/* It takes the next number, and may push out the oldest. */
void event_buffer_add(const struct event_source *source, const char *json);

typedef void event_visit_fn(void *data, const struct event_record *record);
/* Lends `visit` the next few that follow `after`. Returns how far it has come. */
int64_t event_buffer_visit_some(int64_t after, event_visit_fn *visit, void *data);

/* Up to which event the history files are complete. Any thread may call these two. */
void event_buffer_mark_stored(int64_t seq);
int64_t event_buffer_stored_seq(void);

/* For the journal. The first call makes the file. */
json_t *event_buffer_save(void);
void event_buffer_restore(const json_t *saved);
