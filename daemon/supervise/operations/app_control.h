/*
 * What can be asked of one app. Each function changes state at once, and tells `operation` what to
 * wait for. `ids`, sorted, picks instances; NULL picks them all.
 */
#pragma once

#include "daemon/supervise/operations/operation.h"

/* Why it is asked, for the event history. */
struct origin {
    struct operation *operation;
    const char *why;
    int parallel;
    bool
        restores; /* it puts back what ran, as at boot, so what was stopped by hand stays stopped */
};

void app_create(const struct origin *origin, struct release *release);
void app_start(const struct origin *origin, struct app *app, const struct intlist *ids);
/* With the settings of `release` from now on; `count` instances, or 0 for as many as now. */
void app_restart(const struct origin *origin, struct app *app, const struct intlist *ids,
                 struct release *release, int count);
/* The same with no gap in service, where that can be done. Returns whether it can. */
bool app_reload(const struct origin *origin, struct app *app, struct release *release, int count);
/* `kind` is INPUT_STOP or INPUT_REMOVE. */
void app_stop(const struct origin *origin, struct app *app, const struct intlist *ids,
              enum input_kind kind);
void app_scale(const struct origin *origin, struct app *app, int count);

/* Adds or removes instances with nobody waiting. New ones are started if `enabled`. */
void app_set_count(struct app *app, int count, bool enabled);
/* New settings for the next start. */
void app_set_release(struct app *app, struct release *release);
/* Stops everything, and leaves the stored list as it is. */
void apps_stop_for_shutdown(void);
