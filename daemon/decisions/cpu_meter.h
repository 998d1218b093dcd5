/*
 * Turns samples of CPU time into a percentage, with no timer of its own. The figure covers at least
 * the last CPU_WINDOW_MS, however often samples are added, so readers do not disturb each other.
 */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#define CPU_WINDOW_MS 2000
/* The kernel counts in steps of 10 ms, so a shorter time tells nothing. */
#define CPU_SHORTEST_WINDOW_MS 100
#define CPU_SAMPLES 6

struct cpu_sample {
    int64_t at;
    int64_t used_ms;
};

struct cpu_meter {
    struct cpu_sample samples[CPU_SAMPLES]; /* oldest first */
    int count;
    int tenths; /* of a percent of one core */
    int64_t last_cpu_ms;
    int64_t used_ms; /* only rises, unlike the tree's sum, which falls when an orphan ends */
    int64_t watched_since;
};

/* `watched_since` is later than `started_at` for a tree that was taken over. */
struct cpu_meter cpu_meter_new(int64_t started_at, int64_t watched_since);
/*
 * `running` is whether the tree is on a CPU at this moment. False if the figure is an old average,
 * which a sample CPU_SHORTEST_WINDOW_MS later will replace.
 */
bool cpu_meter_add(struct cpu_meter *meter, int64_t now, int64_t cpu_ms, bool running);
