/* An app's log files exist even if it writes nothing. Starting apps comes before making them. */
#pragma once

#include "daemon/supervise/model/model.h"

void log_files_create_soon(const struct instance *instance);
/* Begins at once, for a command that is about to wait for them. */
void log_files_create_now(const struct app *app);
