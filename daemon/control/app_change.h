/*
 * For a command that starts something. It first lists its changes, one an app. Their releases are
 * then resolved, all at once and in the background, and only then are the changes made, in order.
 */
#pragma once

#include "daemon/control/command.h"

struct app_change {
    char *name;              /* that the app has now */
    json_t *selected;        /* from targets_select(), or NULL */
    struct release *release; /* what it is to run */
    int count;               /* of instances afterwards; 0 for as now */
    bool skips_resolving;    /* it is going to start nothing */

    char *problem; /* why the release cannot run */
    struct app_change_run *run;
    struct app_change *prev, *next;
};

typedef void app_change_fn(struct command *command, struct app_change *change);

/* Takes over `release`. */
struct app_change *app_change_add(struct command *command, const char *name,
                                  struct release *release);
/* A release for the spec, with the command's environment or else that of `app`, which may be NULL.
 */
struct release *app_change_new_release(const struct command *command, json_t *spec,
                                       const struct app *app);
/* The specs of all the changes. */
json_t *app_changes_specs(const struct command *command);

/* Calls `make` for each change, and then `then`. */
void app_changes_make(struct command *command, app_change_fn *make, void (*then)(struct command *));
void app_changes_free(struct command *command);
