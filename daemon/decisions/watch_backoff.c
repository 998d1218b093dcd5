#include "daemon/decisions/watch_backoff.h"

#include "daemon/decisions/backoff.h"

#define QUICK_MS 1000
/* Fewer than this may be somebody saving files. */
#define FIRST_SLOWED 4

int64_t watch_backoff_note_change(struct watch_backoff *backoff, int64_t watch_delay, int64_t now)
{
    bool is_quick =
        backoff->restarted_at > 0 && now - backoff->restarted_at < QUICK_MS + watch_delay;
    backoff->quick_changes = is_quick ? backoff->quick_changes + 1 : 0;
    return backoff->quick_changes < FIRST_SLOWED ? 0
                                                 : backoff_delay(backoff->quick_changes, 0, 0, 0);
}

bool watch_backoff_has_just_begun(const struct watch_backoff *backoff)
{
    return backoff->quick_changes == FIRST_SLOWED;
}
