/* Restarts or runs an app at the times of `cron_restart` or `schedule`. */
#pragma once

#include "daemon/supervise/model/model.h"

/* Arms what the app's settings call for, or disarms it if the app is stopped. */
void cron_trigger_update(struct app *app);
