#include "daemon/decisions/memory_meter.h"

#include <stdlib.h>
#include <sys/param.h>

/* Counts are this many times as far apart as they take: 2% of a core. */
#define COST_FACTOR 50
#define LONGEST_PAUSE_MS 30000
/* For a tree that has the same processes, and within a 32nd the same resident size. */
#define STEADY_PAUSE_MS 3000
#define STEADY_FRACTION 32
/* A process this small, such as a shell, is nearly all libraries that the largest one has too. */
#define SMALL_PROCESS_BYTES ((int64_t)2 << 20)
#define MOST_SMALL_PROCESSES 8

bool footprint_is_exact(const struct footprint *footprint)
{
    return footprint->largest == footprint->sum;
}

bool footprint_needs_count(const struct footprint *footprint, int64_t limit)
{
    if (limit > 0)
        return footprint->sum > limit && !footprint_is_exact(footprint);
    int others = MIN(MAX(footprint->processes - 1, 0), MOST_SMALL_PROCESSES);
    return footprint->sum - footprint->largest > others * SMALL_PROCESS_BYTES;
}

int64_t memory_estimate(const struct memory_count *last, const struct footprint *footprint)
{
    return MIN(MAX(last->bytes, footprint->largest), footprint->sum);
}

bool memory_count_is_due(const struct memory_count *last, const struct footprint *footprint,
                         int64_t now)
{
    if (last->ended_at == 0)
        return true;
    bool same_processes = footprint->pids_hash == last->of.pids_hash;
    int64_t change = llabs(footprint->sum - last->of.sum);
    /* Writing to a shared page copies it. That changes no resident size, but takes CPU time. */
    if (same_processes && change == 0 && footprint->cpu_ms == last->of.cpu_ms)
        return false;
    int64_t pause = MIN(last->cost_us * COST_FACTOR / 1000, LONGEST_PAUSE_MS);
    if (same_processes && change <= last->of.sum / STEADY_FRACTION)
        pause = MAX(pause, STEADY_PAUSE_MS);
    return now - last->ended_at >= pause;
}
