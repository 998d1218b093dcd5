#include "daemon/decisions/stop_order.h"

#include "src/base/alloc.h"
#include "tests/unit/unit.h"

/* The pipes that pm gives an app, and one between two of its processes. */
enum {
    IN = 1,
    OUT,
    PIPE
};

#define NODE(above, what, reads, writes)                                                           \
    {                                                                                              \
        .parent = (above), .kind = PROCESS_##what, .input = (reads), .output = (writes)            \
    }
#define FOREGROUND(above, what) NODE(above, what, IN, OUT)
#define BACKGROUND(above, what) NODE(above, what, 0, OUT)

/* A letter for each node: Server, Background, Reader, Paused, or - for the rest. */
#define assert_order(expected, ...)                                                                \
    do {                                                                                           \
        struct tree_node nodes[] = {__VA_ARGS__};                                                  \
        assert_string_equal(order_of(nodes, COUNT_OF(nodes)), expected);                           \
    } while (0)

static const char *order_of(struct tree_node *nodes, size_t count)
{
    static char letters[16];
    stop_order_decide(nodes, count);
    for (size_t i = 0; i < count; i++)
        letters[i] = (nodes[i].paused ? "!!!P" : "SBR-")[nodes[i].turn];
    letters[count] = '\0';
    return letters;
}

static void a_master_is_the_server_and_its_workers_wait(UNUSED void **state)
{
    assert_order("S", FOREGROUND(-1, PROGRAM));
    assert_order("S---", FOREGROUND(-1, PROGRAM), FOREGROUND(0, PROGRAM), FOREGROUND(0, SHELL),
                 FOREGROUND(2, PROGRAM));
}

static void shells_and_launchers_are_passed_over(UNUSED void **state)
{
    assert_order("-P-S-", FOREGROUND(-1, LAUNCHER), FOREGROUND(0, SHELL), FOREGROUND(1, LAUNCHER),
                 FOREGROUND(2, PROGRAM), FOREGROUND(3, PROGRAM));
    assert_order("-S", FOREGROUND(-1, LAUNCHER), FOREGROUND(0, IDLER));
    assert_order("S", FOREGROUND(-1, LAUNCHER));
}

static void a_script_that_only_waits_is_the_server(UNUSED void **state)
{
    assert_order("S-", FOREGROUND(-1, SHELL), FOREGROUND(0, IDLER));
    assert_order("-S-", FOREGROUND(-1, LAUNCHER), FOREGROUND(0, SHELL), BACKGROUND(1, IDLER));
    assert_order("S--", NODE(-1, SHELL, IN, PIPE), NODE(0, PROGRAM, PIPE, OUT),
                 NODE(0, IDLER, IN, PIPE));
}

static void background_jobs_are_servers_unless_one_is_in_the_foreground(UNUSED void **state)
{
    assert_order("PSS-", FOREGROUND(-1, SHELL), BACKGROUND(0, PROGRAM), BACKGROUND(0, PROGRAM),
                 FOREGROUND(0, IDLER));
    assert_order("PPBS", FOREGROUND(-1, SHELL), BACKGROUND(0, SHELL), BACKGROUND(1, PROGRAM),
                 FOREGROUND(0, PROGRAM));
}

static void a_pipeline_ends_from_its_head(UNUSED void **state)
{
    assert_order("PS-R", FOREGROUND(-1, SHELL), NODE(0, PROGRAM, IN, PIPE),
                 NODE(0, SHELL, PIPE, OUT), NODE(2, PROGRAM, PIPE, OUT));
    assert_order("PSR", FOREGROUND(-1, SHELL), NODE(0, PROGRAM, 0, PIPE),
                 NODE(0, PROGRAM, PIPE, OUT));
    assert_order("P-S", FOREGROUND(-1, SHELL), NODE(0, IDLER, IN, PIPE),
                 NODE(0, PROGRAM, PIPE, OUT));
}

static void without_a_main_process_each_root_counts(UNUSED void **state)
{
    assert_order("PSS", FOREGROUND(-1, SHELL), FOREGROUND(0, PROGRAM), BACKGROUND(-1, IDLER));
    assert_order("SR", NODE(-1, PROGRAM, IN, PIPE), NODE(-1, PROGRAM, PIPE, OUT));
}

static void a_restart_loop_is_told_from_a_trap(UNUSED void **state)
{
    assert_true(stop_order_is_restart_loop(true, false, true));
    assert_true(stop_order_is_restart_loop(false, true, false));
    assert_false(stop_order_is_restart_loop(false, false, false));
    assert_false(stop_order_is_restart_loop(false, true, true));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_master_is_the_server_and_its_workers_wait),
        cmocka_unit_test(shells_and_launchers_are_passed_over),
        cmocka_unit_test(a_script_that_only_waits_is_the_server),
        cmocka_unit_test(background_jobs_are_servers_unless_one_is_in_the_foreground),
        cmocka_unit_test(a_pipeline_ends_from_its_head),
        cmocka_unit_test(without_a_main_process_each_root_counts),
        cmocka_unit_test(a_restart_loop_is_told_from_a_trap),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
