#pragma once

#include <stdint.h>

/* For deadlines and durations. It counts from boot, so it means the same to the next daemon. */
int64_t clock_steady_ms(void);
int64_t clock_steady_us(void);
/* Since the epoch. For display and cron only: it can jump. */
int64_t clock_wall_ms(void);
