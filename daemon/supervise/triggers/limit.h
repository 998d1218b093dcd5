/* Replaces an instance that is over `max_memory_restart` or `max_loop_stall`. */
#pragma once

#include "daemon/supervise/model/model.h"

/* Arms what the app's settings call for, or disarms it if the app is stopped. */
void limit_trigger_update(struct app *app);

/* For the journal; NULL for nothing. */
json_t *limit_trigger_save(const struct app *app);
void limit_trigger_restore(struct app *app, const json_t *saved);
