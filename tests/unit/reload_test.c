#include "daemon/decisions/reload.h"
#include "src/base/alloc.h"
#include "tests/unit/unit.h"

#include <stdlib.h>

#define SLOTS_MAX 12

static void the_first_successor_is_on_trial_alone(UNUSED void **state)
{
    struct rollout rollout = {.parallel = 2, .trial_ms = 1000};
    struct rollout_slot slots[4] = {0};
    assert_int_equal(rollout_decide(&rollout, slots, 4, 100), VERDICT_UNDER_WAY);
    assert_int_equal(slots[0].move, MOVE_LAUNCH);
    assert_int_equal(slots[1].move, MOVE_NONE);

    slots[0] = (struct rollout_slot){.successor = SUCCESSOR_READY, .ready_at = 200};
    rollout_decide(&rollout, slots, 4, 1199);
    assert_int_equal(slots[0].move, MOVE_NONE);
    assert_int_equal(rollout.wake_at, 1200);

    rollout_decide(&rollout, slots, 4, 1200);
    assert_int_equal(slots[0].move, MOVE_PROMOTE);
    assert_int_equal(slots[1].move, MOVE_LAUNCH);
    assert_int_equal(slots[2].move, MOVE_LAUNCH);
    assert_int_equal(slots[3].move, MOVE_NONE);
}

static void a_failure_stops_every_move(UNUSED void **state)
{
    struct rollout rollout = {.proven = true, .parallel = 3};
    struct rollout_slot slots[3] = {{.successor = SUCCESSOR_READY},
                                    {.successor = SUCCESSOR_FAILED}};
    assert_int_equal(rollout_decide(&rollout, slots, 3, 5), VERDICT_FAILED);
    for (size_t i = 0; i < 3; i++)
        assert_int_equal(slots[i].move, MOVE_NONE);
}

/* Carries out the moves. Returns how many slots are left. */
static size_t carry_out(const struct rollout *rollout, struct rollout_slot *slots, size_t count,
                        bool was_proven, int64_t now)
{
    size_t left = 0;
    int under_way = 0;
    for (size_t i = 0; i < count; i++) {
        if (slots[i].move == MOVE_PROMOTE) {
            assert_int_equal(slots[i].successor, SUCCESSOR_READY);
            assert_true(was_proven || now - slots[i].ready_at >= rollout->trial_ms);
            continue;
        }
        if (slots[i].move == MOVE_LAUNCH) {
            assert_int_equal(slots[i].successor, SUCCESSOR_NONE);
            slots[i].successor = SUCCESSOR_STARTING;
        }
        under_way += slots[i].successor != SUCCESSOR_NONE;
        slots[left++] = slots[i];
    }
    assert_true(under_way <= (rollout->proven ? rollout->parallel : 1));
    assert_int_equal(under_way > 0, left > 0);
    return left;
}

static void random_reloads_end_and_retire_nothing_unproven(UNUSED void **state)
{
    unsigned seed = 7;
    int done = 0, failed = 0;
    for (int round = 0; round < 5000; round++) {
        struct rollout rollout = {.parallel = 1 + rand_r(&seed) % 4,
                                  .trial_ms = rand_r(&seed) % 900};
        struct rollout_slot slots[SLOTS_MAX] = {0};
        size_t count = 1 + rand_r(&seed) % SLOTS_MAX;
        enum verdict verdict = VERDICT_UNDER_WAY;
        for (int64_t now = 1; verdict == VERDICT_UNDER_WAY && count > 0;
             now += rand_r(&seed) % 300) {
            assert_true(now < 1000000);
            struct rollout_slot *slot = &slots[rand_r(&seed) % count];
            if (slot->successor != SUCCESSOR_NONE && rand_r(&seed) % 25 == 0)
                slot->successor = SUCCESSOR_FAILED;
            else if (slot->successor == SUCCESSOR_STARTING)
                *slot = (struct rollout_slot){.successor = SUCCESSOR_READY, .ready_at = now};
            bool was_proven = rollout.proven;
            verdict = rollout_decide(&rollout, slots, count, now);
            if (verdict != VERDICT_FAILED)
                count = carry_out(&rollout, slots, count, was_proven, now);
            assert_int_equal(verdict == VERDICT_DONE, count == 0);
        }
        done += verdict == VERDICT_DONE;
        failed += verdict == VERDICT_FAILED;
    }
    assert_true(done > 1000 && failed > 100);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_first_successor_is_on_trial_alone),
        cmocka_unit_test(a_failure_stops_every_move),
        cmocka_unit_test(random_reloads_end_and_retire_nothing_unproven),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
