/*
 * Decides the next moves of a reload. Each outdated instance gets a successor, and retires only
 * when that is ready. The first successor is on trial: it must also last a while, with no traffic.
 */
#pragma once

#include "daemon/decisions/lifecycle.h"

#include <stddef.h>

enum successor {
    SUCCESSOR_NONE,
    SUCCESSOR_STARTING,
    SUCCESSOR_READY,
    SUCCESSOR_FAILED
};
enum move {
    MOVE_NONE,
    MOVE_LAUNCH,
    MOVE_PROMOTE
};
enum verdict {
    VERDICT_UNDER_WAY,
    VERDICT_DONE,
    VERDICT_FAILED
};

/* One outdated instance. */
struct rollout_slot {
    enum successor successor;
    int64_t ready_at;
    enum move move; /* the result */
};

struct rollout {
    bool proven; /* a successor has passed the trial */
    int parallel;
    int64_t trial_ms;
    int64_t wake_at; /* a result: when to ask again if nothing happens, or 0 */
};

/* `successor` is NULL if the outdated instance has none yet. */
struct rollout_slot rollout_slot_for(const struct lifecycle *successor);
enum verdict rollout_decide(struct rollout *rollout, struct rollout_slot *slots, size_t count,
                            int64_t now);
