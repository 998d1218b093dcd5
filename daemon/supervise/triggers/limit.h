/* Checks `max_memory_restart` and `max_loop_stall`, with one timer for all apps that set them. */
#pragma once

#include "daemon/supervise/model/model.h"

struct limit_trigger {
    struct app *app;
    int64_t memory_due; /* the next check, or 0 for no such limit; like the next */
    int64_t stall_due;
    struct memory_record *memory_records; /* belongs to memory_limit.c */
    struct limit_trigger *prev, *next;
};

/* Arms what the app's settings call for, or disarms it if the app is stopped. */
void limit_trigger_update(struct app *app);

/* For the journal; NULL for nothing. */
json_t *limit_trigger_save(const struct app *app);
void limit_trigger_restore(struct app *app, const json_t *saved);
