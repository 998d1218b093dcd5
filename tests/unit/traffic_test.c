/* Who gets connections and when sockets close, at times that the test makes up. */
#include "daemon/decisions/traffic.h"
#include "src/base/alloc.h"
#include "tests/unit/unit.h"

#define STARTED 1000
#define READY 1500
#define TIMEOUT 30000

static const struct run listening = {.started_at = STARTED, .ready_at = READY, .listening = true};

static struct traffic_instance listed(const struct lifecycle *life)
{
    return (struct traffic_instance){life, .listed = true};
}

static struct traffic alone(enum phase phase, enum goal goal)
{
    struct lifecycle life = {phase, goal, .run = listening};
    struct traffic traffic = TRAFFIC_NONE;
    traffic_add(&traffic, &(struct traffic_instance){&life, .listed = true, .relayed = true});
    return traffic;
}

static void only_a_listed_instance_that_is_online_or_lingers_serves_at_once(UNUSED void **state)
{
    for (enum phase phase = 0; phase < PHASE_COUNT; phase++) {
        struct lifecycle life = {.phase = phase};
        struct traffic_instance instance = listed(&life);
        bool serves = phase == PHASE_ONLINE || phase == PHASE_LINGERING;
        assert_int_equal(traffic_serves_from(&TRAFFIC_NONE, &instance), serves ? 0 : TRAFFIC_NEVER);
        instance.listed = false;
        assert_int_equal(traffic_serves_from(&TRAFFIC_NONE, &instance), TRAFFIC_NEVER);
    }
}

static void one_that_is_not_ready_stands_in_only_if_healthy_and_alone(UNUSED void **state)
{
    struct lifecycle life = {PHASE_STARTING, .run = listening};
    struct traffic_instance instance = listed(&life);
    struct traffic nobody = alone(PHASE_WAITING, GOAL_RUN), other = alone(PHASE_ONLINE, GOAL_RUN);
    assert_int_equal(traffic_serves_from(&nobody, &instance), STARTED + TRAFFIC_STAND_IN_AFTER_MS);
    assert_int_equal(traffic_serves_from(&other, &instance), TRAFFIC_NEVER);
    instance.health_checked = true;
    assert_int_equal(traffic_serves_from(&nobody, &instance), TRAFFIC_NEVER);
    life.run.healthy = true;
    assert_int_equal(traffic_serves_from(&nobody, &instance), STARTED + TRAFFIC_STAND_IN_AFTER_MS);
}

static void a_cluster_keeps_unused_sockets_while_a_worker_may_ask(UNUSED void **state)
{
    struct traffic traffic = alone(PHASE_ONLINE, GOAL_RUN);
    assert_int_equal(traffic_expects_listeners_until(&traffic), READY + TRAFFIC_MORE_PORTS_MS);
    struct traffic_instance crashed = listed(&(struct lifecycle){.phase = PHASE_WAITING});
    traffic_add(&traffic, &crashed);
    assert_int_equal(traffic_expects_listeners_until(&traffic), TRAFFIC_NEVER);
}

static int64_t closes_at(struct traffic_socket *socket, enum phase phase, enum goal goal,
                         int64_t now)
{
    struct traffic traffic = alone(phase, goal);
    return traffic_socket_closes_at(&traffic, socket, TIMEOUT, now);
}

static void a_relayed_socket_lasts_through_restarts_and_closes_as_a_stop_begins(UNUSED void **state)
{
    struct traffic_socket socket = {0};
    assert_int_equal(closes_at(&socket, PHASE_DRAINING, GOAL_RESTART, 2000), TRAFFIC_NEVER);
    assert_int_equal(closes_at(&socket, PHASE_WAITING, GOAL_RUN, 90000), TRAFFIC_NEVER);
    assert_int_equal(closes_at(&socket, PHASE_LINGERING, GOAL_STOP, 91000), TRAFFIC_NEVER);
    assert_int_equal(closes_at(&socket, PHASE_DRAINING, GOAL_STOP, 92000), 92000);
    assert_true(alone(PHASE_DRAINING, GOAL_STOP).any_relayed_ending);
    assert_false(alone(PHASE_LINGERING, GOAL_STOP).any_relayed_ending);
}

static void a_passed_socket_closes_when_nobody_has_served_for_too_long(UNUSED void **state)
{
    struct traffic_socket socket = {.activation = true};
    assert_int_equal(closes_at(&socket, PHASE_ONLINE, GOAL_RUN, 2000), TRAFFIC_NEVER);
    assert_int_equal(closes_at(&socket, PHASE_WAITING, GOAL_RUN, 2100), 2100 + TIMEOUT);
    assert_int_equal(closes_at(&socket, PHASE_STARTING, GOAL_RUN, 2200), TRAFFIC_NEVER);
    assert_int_equal(closes_at(&socket, PHASE_QUEUED, GOAL_RUN, 2300), 2100 + TIMEOUT);
    assert_int_equal(closes_at(&socket, PHASE_ONLINE, GOAL_RUN, 2400), TRAFFIC_NEVER);
    assert_int_equal(closes_at(&socket, PHASE_WAITING, GOAL_RUN, 2500), 2500 + TIMEOUT);
    assert_int_equal(closes_at(&socket, PHASE_STOPPING, GOAL_STOP, 2600), TRAFFIC_NEVER);
    assert_int_equal(closes_at(&socket, PHASE_STOPPED, GOAL_STOP, 2700), 2700);
}

static void a_passed_socket_waits_for_the_process_that_it_was_bound_for(UNUSED void **state)
{
    struct traffic_socket socket = {.activation = true, .fresh = true, .unserved_since = 1};
    assert_int_equal(closes_at(&socket, PHASE_QUEUED, GOAL_RUN, 90000), TRAFFIC_NEVER);
    assert_int_equal(closes_at(&socket, PHASE_STOPPED, GOAL_STOP, 91000), 91000);
}

static void only_a_time_to_come_sets_a_timer(UNUSED void **state)
{
    assert_int_equal(traffic_wake_at(11, 10), 11);
    assert_int_equal(traffic_wake_at(10, 10), 0);
    assert_int_equal(traffic_wake_at(TRAFFIC_NEVER, 10), 0);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(only_a_listed_instance_that_is_online_or_lingers_serves_at_once),
        cmocka_unit_test(one_that_is_not_ready_stands_in_only_if_healthy_and_alone),
        cmocka_unit_test(a_cluster_keeps_unused_sockets_while_a_worker_may_ask),
        cmocka_unit_test(a_relayed_socket_lasts_through_restarts_and_closes_as_a_stop_begins),
        cmocka_unit_test(a_passed_socket_closes_when_nobody_has_served_for_too_long),
        cmocka_unit_test(a_passed_socket_waits_for_the_process_that_it_was_bound_for),
        cmocka_unit_test(only_a_time_to_come_sets_a_timer),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
