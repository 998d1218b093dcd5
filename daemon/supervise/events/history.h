/*
 * Each app's past events, in two files under events/. All work on them is done in the background,
 * in the order in which it was asked for.
 */
#pragma once

#include "daemon/loop/loop.h"
#include "src/base/json.h"

enum history_action {
    HISTORY_NONE,
    HISTORY_APPEND,
    HISTORY_RENAME,
    HISTORY_REMOVE,
};

/* What one event does to the files of the app `name`. */
struct history_change {
    enum history_action action;
    int64_t seq;
    const char *name;
    const char *line;     /* to append, without its newline */
    const char *new_name; /* to rename it to */
    bool inherited;       /* the last daemon may have done it already */
};

void history_change(const struct history_change *change);

/*
 * Both of these call `done` when all earlier changes have been made, or once the disk has not
 * answered for a second; perhaps before they return.
 */
void history_sync(loop_fn *done, void *data);
/* It lends `done` the events, oldest first. From a disk that hangs there is only a warning. */
void history_read(const char *name, void (*done)(void *data, json_t *events), void *data);
