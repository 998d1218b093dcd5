/*
 * Decides how far one worker may get ahead of another in connections served. Strict turns keep the
 * spread even, but nobody may be kept waiting for a worker whose event loop is blocked.
 */
#pragma once

#include <stdint.h>

#define FAIR_SHARE_UNLIMITED (INT64_MAX / 2)
/* A worker that took this long to answer is not owed the connections that it missed. */
#define FAIR_SHARE_BLOCKED_US 40000

/* The lead allowed over a worker whose ping is `unanswered_us` old, or -1 for none. */
int64_t fair_share_lead(int64_t unanswered_us, int queued);
/* In how many microseconds that answer changes, or 0 for never. */
int64_t fair_share_changes_in(int64_t unanswered_us);

/* The most open connections that each of `workers` should keep, or 0 if they are even enough. */
int64_t fair_share_of_open(int64_t total, int64_t most, int64_t workers);
