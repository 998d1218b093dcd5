#include "cli/helpers/metrics/exposition.h"
#include "tests/unit/unit.h"

#include <string.h>

static char *expose(const char *instance, const char *name)
{
    json_auto_t *instances = json_pack("[o]", json_loads(instance, 0, NULL));
    json_put_str(json_array_get(instances, 0), "name", name);
    struct buf text = {0};
    exposition_write(&text, instances);
    return buf_take(&text);
}

static void names_stay_inside_their_label(UNUSED void **state)
{
    AUTO_FREE char *text = expose("{\"id\": 3}", "a\"} 1\n\\é\xff");
    assert_non_null(
        strstr(text, "\npm_restarts_total{name=\"a\\\"} 1\\n\\\\é\\\\xff\",id=\"3\"} 0\n"));
}

static void values_are_in_base_units(UNUSED void **state)
{
    AUTO_FREE char *text = expose("{\"id\": 0, \"status\": \"online\", \"lag\": 1.5, "
                                  "\"memory\": 123456789012, \"health\": \"unhealthy\"}",
                                  "a");
    assert_non_null(strstr(text, "pm_loop_lag_seconds{name=\"a\",id=\"0\"} 0.0015\n"));
    assert_non_null(strstr(text, "pm_memory_bytes{name=\"a\",id=\"0\"} 123456789012\n"));
    assert_non_null(strstr(text, "pm_healthy{name=\"a\",id=\"0\"} 0\n"));
    assert_non_null(strstr(text, "status=\"online\"} 1\n"));
    assert_non_null(strstr(text, "status=\"errored\"} 0\n"));
}

static void what_is_unknown_has_no_sample(UNUSED void **state)
{
    AUTO_FREE char *text = expose("{\"id\": 0}", "a");
    assert_null(strstr(text, "pm_healthy"));
    assert_null(strstr(text, "pm_loop_lag_seconds"));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(names_stay_inside_their_label),
        cmocka_unit_test(values_are_in_base_units),
        cmocka_unit_test(what_is_unknown_has_no_sample),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
