/* Restarts an app when its files change. */
#pragma once

#include "daemon/supervise/model/model.h"

/* Arms what the app's settings call for, or disarms it if the app is stopped. */
void watch_trigger_update(struct app *app);
/* A command that starts the app waits while this holds, so that no change after it is missed. */
bool watch_trigger_is_starting(const struct app *app);

/* For the journal; NULL for nothing. */
json_t *watch_trigger_save(const struct app *app);
void watch_trigger_restore(struct app *app, const json_t *saved);
