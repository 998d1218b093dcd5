/* Checks that are made before an app is changed. */
#pragma once

#include "daemon/control/app_change.h"

/* Whether the release can run and has room. If not, the command fails. `app` may be NULL. */
bool validation_passes(struct command *command, const struct app_change *change, struct app *app);
/* Whether the changes, with the apps that are listed, have all their dependencies and no cycle. */
bool validation_check_dependencies(struct command *command);
