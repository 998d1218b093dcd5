/* How load is shared out. */
#include "daemon/io/cluster/fair_share.h"
#include "src/base/alloc.h"
#include "src/base/rendezvous.h"
#include "tests/unit/unit.h"

static void a_silent_worker_is_waited_for_less_and_less(UNUSED void **state)
{
    assert_int_equal(fair_share_lead(-1, 1), 0);
    int64_t waited = 0, lead = fair_share_lead(0, 1);
    for (int64_t step; (step = fair_share_changes_in(waited)) > 0;) {
        assert_int_equal(fair_share_lead(waited + step - 1, 1), lead);
        waited += step;
        assert_true(fair_share_lead(waited, 1) > lead);
        lead = fair_share_lead(waited, 1);
    }
    assert_int_equal(lead, FAIR_SHARE_UNLIMITED);
    assert_int_equal(waited, FAIR_SHARE_BLOCKED_US);
}

static void connections_are_moved_only_for_a_spread_that_is_uneven(UNUSED void **state)
{
    assert_int_equal(fair_share_of_open(64, 32, 4), 16);
    assert_int_equal(fair_share_of_open(64, 18, 4), 0);
    assert_int_equal(fair_share_of_open(2, 2, 2), 1);
    assert_int_equal(fair_share_of_open(1, 1, 4), 0);
    assert_int_equal(fair_share_of_open(10000, 10000, 1), 0);
    assert_int_equal(fair_share_of_open(0, 0, 0), 0);
}

static int instance_for(uint64_t client, int count)
{
    int best = 0;
    for (int index = 1; index < count; index++)
        if (rendezvous_weight(client, index) > rendezvous_weight(client, best))
            best = index;
    return best;
}

static void hashing_is_even_and_a_lost_instance_moves_only_its_own_clients(UNUSED void **state)
{
    int clients[4] = {0};
    for (uint64_t client = 0; client < 4000; client++) {
        int chosen = instance_for(client, 4);
        clients[chosen]++;
        assert_true(chosen == 3 || instance_for(client, 3) == chosen);
    }
    for (int index = 0; index < 4; index++)
        assert_in_range(clients[index], 900, 1100);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_silent_worker_is_waited_for_less_and_less),
        cmocka_unit_test(connections_are_moved_only_for_a_spread_that_is_uneven),
        cmocka_unit_test(hashing_is_even_and_a_lost_instance_moves_only_its_own_clients),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
