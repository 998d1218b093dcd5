/* Replaces an instance that is over `max_memory_restart`, and remembers having done so. */
#pragma once

#include "daemon/supervise/model/model.h"

struct memory_limit_status {
    int64_t restarts;
    int64_t next_restart_at; /* 0 unless it is over the limit, and a backoff delays its restart */
};

/* The verdict may come later, when its pages have been counted. */
void memory_limit_check(struct instance *instance);
struct memory_limit_status memory_limit_status(const struct instance *instance);
/* For how long it must stay down, if its last run was stopped for its memory. */
int64_t memory_limit_start_delay(const struct instance *instance);
void memory_limit_reset(struct instance *instance);
/* Forgets what was under another limit, or concerns instances that are gone. */
void memory_limit_prune(struct app *app, int64_t limit);

/* For the journal; NULL for nothing. */
json_t *memory_limit_save(const struct app *app);
void memory_limit_restore(struct app *app, const json_t *saved);
