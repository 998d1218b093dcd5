/* When to ping an event loop for `max_loop_stall`, and when to give up on it. */
#pragma once

#include <stdint.h>

enum stall_verdict {
    STALL_PING,
    STALL_WAIT, /* the last ping is unanswered, but not yet for too long */
    STALL_REPLACE,
};

/* `unanswered_us` is the age of the unanswered ping, and 0 or less if there is none. */
enum stall_verdict stall_limit_decide(int64_t unanswered_us, int64_t limit_ms);
/* Apps with the same limit get the same times, so that one wake-up serves them all. */
int64_t stall_limit_next_check(int64_t now, int64_t limit_ms);
