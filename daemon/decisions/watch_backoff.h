/* An app that writes a watched file as it boots would restart for ever, so such restarts slow. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

struct watch_backoff {
    int64_t restarted_at; /* for a change; 0 for never */
    int quick_changes;    /* in a row, each so soon after a restart that the app may have made it */
};

/* Notes a burst of changes, and returns how long the restart must wait. */
int64_t watch_backoff_note_change(struct watch_backoff *backoff, int64_t watch_delay, int64_t now);
/* Whether the last change was the first of its row to be held back. */
bool watch_backoff_has_just_begun(const struct watch_backoff *backoff);
