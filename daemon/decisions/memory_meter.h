/*
 * The memory of a process tree, with shared pages counted once. Resident sizes are cheap to sample
 * but only bound it; counting the pages is exact but slow. This decides when a count is worth it.
 */
#pragma once

#include <stdbool.h>
#include <stdint.h>

/* What a cheap sample tells of a tree. */
struct footprint {
    int64_t largest; /* resident size of one process: the tree uses at least that */
    int64_t sum;     /* of the resident sizes: it uses at most that */
    int64_t cpu_ms;
    int processes;
    uint64_t pids_hash;
};

struct memory_count {
    struct footprint of; /* the tree when the count began */
    int64_t bytes;
    int64_t ended_at; /* 0 for no count yet */
    int64_t cost_us;  /* in CPU time */
};

/* Whether the sample alone gives the figure, as it does for a single process. */
bool footprint_is_exact(const struct footprint *footprint);
/*
 * Whether the answer to "does it use more than `limit`?" takes a count. With no limit (0), whether
 * a count would change the figure noticeably.
 */
bool footprint_needs_count(const struct footprint *footprint, int64_t limit);
/* The best figure there is. With no count it is too low rather than too high. */
int64_t memory_estimate(const struct memory_count *last, const struct footprint *footprint);
bool memory_count_is_due(const struct memory_count *last, const struct footprint *footprint,
                         int64_t now);
