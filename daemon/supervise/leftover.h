/*
 * The log pipes of a process that has ended, while something still writes to them (treekill off)
 * or a slow reader holds them up. They are journaled, so that the next daemon copies them too.
 */
#pragma once

#include "daemon/supervise/release.h"

struct leftover {
    struct release *release;
    int id;
    int pipes[2];
    int64_t identities[2];
    unsigned journaled;
    struct leftover *prev, *next;
};

struct log_capture;

/* Newest first. */
struct leftover *leftovers(void);
/* Releases the capture, and keeps a copy of `source` for as long as its pipes stay open. */
void leftover_keep(struct log_capture *capture, const struct leftover *source);
/* Goes on copying the pipes that the last daemon left, if they are still open. */
void leftover_resume(const struct leftover *source);
