/* Checks that are made before anything changes. Each tells the command why it says no. */
#pragma once

#include "daemon/control/command.h"

/* A release for the spec, with the command's environment or else that of `app`, which may be NULL.
 */
struct release *validation_new_release(const struct command *command, json_t *spec,
                                       const struct app *app);
/* Whether its script, interpreter and user exist, and there is room for `count` instances. */
bool validation_passes(struct command *command, struct release *release, struct app *app,
                       int count);
/* Whether `specs`, with the apps that are listed, have all their dependencies and no cycle. */
bool validation_check_dependencies(const json_t *specs, struct strlist *errors);
