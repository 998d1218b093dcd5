/* What restarts or starts an app unasked: changed files, cron times, memory and stall limits. */
#pragma once

#include "daemon/supervise/model.h"

/* Arms what the app's settings call for, or disarms it all if the app is stopped. */
void triggers_update(struct app *app);
bool triggers_are_watching(const struct app *app);
