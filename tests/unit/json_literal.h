/* JSON in tests, written as JSON5 so that it needs few backslashes. Link $(PM_CLI_LIBS). */
#pragma once

#include "cli/config/formats.h"
#include "tests/unit/unit.h"

static inline json_t *literal(const char *text)
{
    struct error error;
    bool needs_node;
    json_t *value = json5_read("literal", text, &needs_node, &error);
    if (!value)
        fail_msg("%s in %s", error.text, text);
    return value;
}

static inline void assert_json(const json_t *actual, const char *expected)
{
    json_auto_t *value = literal(expected);
    AUTO_BUF struct buf text = {0};
    json_write(&text, actual);
    if (!json_equal(actual ? actual : json_null(), value))
        fail_msg("expected %s, not %s", expected, text.data);
}
