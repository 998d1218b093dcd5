/*
 * The log pipes of a process that has ended, while something still writes to them (treekill off)
 * or their output is still on its way to the file. They are journaled, so that the next daemon
 * copies them too.
 */
#pragma once

#include "daemon/supervise/model/release.h"

struct orphan_log {
    struct release *release;
    int id;
    int pipes[2];
    int64_t identities[2];
    unsigned journaled;
    struct orphan_log *prev, *next;
};

struct log_capture;

/* Newest first. */
struct orphan_log *orphan_logs(void);
/* Releases the capture, and keeps a copy of `source` for as long as its pipes stay open. */
void orphan_log_keep(struct log_capture *capture, const struct orphan_log *source);
/* Goes on copying the pipes that the last daemon left, if they are still open. */
void orphan_log_resume(const struct orphan_log *source);
