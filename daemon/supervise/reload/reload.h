/* Carries out a reload, as decisions/reload.h decides it. */
#pragma once

#include "daemon/supervise/model/model.h"

/* NULL if old and new instances can run side by side; or else why not, with the cure. */
const char *reload_obstacle(struct app *app, struct release *release);

/*
 * Replaces every instance, or `only` that one, in place of any reload that is under way. `count`
 * is the number of instances to have afterwards and `parallel` the batch; both may be 0.
 */
void reload_begin(struct app *app, struct release *release, struct instance *only, int count,
                  int parallel, const char *why);
/* Gives it up, and keeps the instances that it has not replaced yet. */
void reload_cancel(struct app *app, const char *why);
/* Returns when to call again, or 0. */
int64_t reload_advance(struct app *app);
