#include "daemon/decisions/reload.h"

static void consider_promotion(struct rollout *rollout, struct rollout_slot *slot, int64_t now)
{
    int64_t due = slot->ready_at + rollout->trial_ms;
    if (!rollout->proven && now < due) {
        rollout->wake_at = due;
        return;
    }
    rollout->proven = true;
    slot->move = MOVE_PROMOTE;
}

enum verdict rollout_decide(struct rollout *rollout, struct rollout_slot *slots, size_t count,
                            int64_t now)
{
    rollout->wake_at = 0;
    bool failed = false;
    for (size_t i = 0; i < count; i++) {
        slots[i].move = MOVE_NONE;
        failed |= slots[i].successor == SUCCESSOR_FAILED;
    }
    if (failed)
        return VERDICT_FAILED;

    int under_way = 0;
    for (size_t i = 0; i < count; i++) {
        if (slots[i].successor == SUCCESSOR_READY)
            consider_promotion(rollout, &slots[i], now);
        under_way += slots[i].successor != SUCCESSOR_NONE && slots[i].move != MOVE_PROMOTE;
    }
    int allowed = rollout->proven ? rollout->parallel : 1;
    for (size_t i = 0; i < count && under_way < allowed; i++) {
        if (slots[i].successor == SUCCESSOR_NONE) {
            slots[i].move = MOVE_LAUNCH;
            under_way++;
        }
    }
    return under_way > 0 ? VERDICT_UNDER_WAY : VERDICT_DONE;
}

struct rollout_slot rollout_slot_for(const struct lifecycle *successor)
{
    if (!successor)
        return (struct rollout_slot){.successor = SUCCESSOR_NONE};
    /* One that has crashed counts as starting until its tree is gone and its output is complete. */
    bool failed = !lifecycle_is_active(successor) ||
                  (successor->run.overdue && successor->phase != PHASE_ONLINE);
    return (struct rollout_slot){
        .successor = failed                             ? SUCCESSOR_FAILED
                     : successor->phase == PHASE_ONLINE ? SUCCESSOR_READY
                                                        : SUCCESSOR_STARTING,
        .ready_at = successor->run.ready_at,
    };
}
