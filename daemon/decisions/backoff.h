#pragma once

#include <stdint.h>

#define BACKOFF_CAP_MS 15000

/*
 * The wait before a restart, after `short_runs` short runs in a row. `least` is restart_delay,
 * `first` is exp_backoff_restart_delay or 0, and `random` is any number, for the jitter.
 */
int64_t backoff_delay(int short_runs, int64_t least, int64_t first, uint32_t random);
