/* Checks that are made before anything changes. Each tells the task why it says no. */
#pragma once

#include "daemon/control/task.h"

/* A release for the spec, with the task's environment or else that of `app`, which may be NULL. */
struct release *vetting_new_release(const struct task *task, json_t *spec, const struct app *app);
/* Whether its script, interpreter and user exist, and there is room for `count` instances. */
bool vetting_passes(struct task *task, struct release *release, struct app *app, int count);
/* Whether `specs`, with the apps that are listed, have all their dependencies and no cycle. */
bool vetting_check_dependencies(const json_t *specs, struct strlist *errors);
