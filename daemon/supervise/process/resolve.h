/* Makes a release's plan, in the background and with the rights of the app's user. */
#pragma once

#include "daemon/supervise/model/release.h"

/* `problem` is NULL if the release now has a fresh plan. */
typedef void resolve_done_fn(void *data, const char *problem, const struct strlist *warnings);

/*
 * `count` is how many instances it is to have, or 0 for as its settings say: a command that runs as
 * one may be refused as several. `done` may be NULL. It is called later, also if a disk hangs.
 */
void resolve_release(struct release *release, int count, resolve_done_fn *done, void *data);
