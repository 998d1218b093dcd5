/* Keeps the stored list, which outlasts a reboot, in step with the apps. */
#pragma once

#include "src/base/error.h"
#include "src/base/strlist.h"

/* `problem` is NULL once every change made so far is on the disk. */
typedef void store_done_fn(void *data, const char *problem);

/* Until this is called, nothing is stored. */
void store_enable(void);
/* Lists the stored apps, as stopped. It blocks, so it is for a daemon that serves nothing yet. */
void store_load(void);

/* The list has changed. One write serves all the changes of a short while. */
void store_note_change(void);
/* The file is gone, and must be written whole. */
void store_invalidate(void);
/* Writes now. `done` may be NULL, and may be called at once. */
void store_sync(store_done_fn *done, void *data);

/* Adds what the user should know: a damaged file, or one that cannot be written. */
void store_add_notices(struct strlist *notices);
