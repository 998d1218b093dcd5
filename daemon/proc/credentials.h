/* Acts with the rights of an app's user. */
#pragma once

#include "src/os/account.h"

/*
 * For a background thread: calls `work` with the app's rights, not the daemon's. Where those
 * differ, that is in a child process that shares the daemon's memory while the thread waits for it.
 * Only with `share_descriptors` does it have the daemon's descriptors: leave that off to read files
 * whose contents the app gets to see, since a link can lead to /proc/self/fd. False, with errno, if
 * `work` could not be run.
 */
bool credentials_run_as(const struct credentials *credentials, bool share_descriptors,
                        void (*work)(void *data), void *data);
/* Or else that user could not reopen it, as /dev/stderr. Sets errno. */
bool credentials_give_pipe(const struct credentials *owner, int pipe);
