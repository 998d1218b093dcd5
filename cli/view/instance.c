#include "cli/view/instance.h"

#include "cli/output/format.h"
#include "src/base/text.h"

#define HIGH_LAG_MS 100

void add_value(struct buf *out, const json_t *value)
{
    if (json_is_string(value))
        buf_add_str(out, json_string_value(value));
    else if (value && !json_is_array(value))
        json_write(out, value);
    for (size_t i = 0; i < json_array_size(value); i++) {
        buf_add_str(out, i > 0 ? "," : "");
        add_value(out, json_array_get(value, i));
    }
}

static enum colour show_plain(struct buf *out, const json_t *value, UNUSED const json_t *instance)
{
    add_value(out, value);
    return COLOUR_NONE;
}

static enum colour show_namespace(struct buf *out, const json_t *value,
                                  UNUSED const json_t *instance)
{
    if (!text_equal(json_string_value(value), "default"))
        add_value(out, value);
    return COLOUR_NONE;
}

static enum colour show_state(struct buf *out, const json_t *value, UNUSED const json_t *instance)
{
    const char *state = json_string_value(value);
    add_value(out, value);
    if (text_equal(state, "online") || text_equal(state, "healthy"))
        return COLOUR_GREEN;
    if (text_equal(state, "errored") || text_equal(state, "unhealthy"))
        return COLOUR_RED;
    return text_equal(state, "stopped") ? COLOUR_DIM : COLOUR_YELLOW;
}

static enum colour show_duration(struct buf *out, const json_t *value,
                                 UNUSED const json_t *instance)
{
    if (value)
        buf_add_str(out, format_duration((int64_t)json_number_value(value)).text);
    return COLOUR_NONE;
}

static enum colour show_percent(struct buf *out, const json_t *value, UNUSED const json_t *instance)
{
    if (value)
        buf_add_str(out, format_percent(json_number_value(value)).text);
    return COLOUR_NONE;
}

static enum colour show_size(struct buf *out, const json_t *value, UNUSED const json_t *instance)
{
    if (value)
        buf_add_str(out, format_size(json_integer_value(value)).text);
    return COLOUR_NONE;
}

static enum colour show_lag(struct buf *out, const json_t *value, const json_t *instance)
{
    if (json_get_bool(instance, "blocked", false)) {
        buf_add_str(out, "blocked");
        return COLOUR_RED;
    }
    show_duration(out, value, instance);
    return json_number_value(value) >= HIGH_LAG_MS ? COLOUR_YELLOW : COLOUR_NONE;
}

static void start_clause(struct buf *out)
{
    buf_add_str(out, out->length > 0 ? "; " : "");
}

static void add_memory_restarts(struct buf *out, const json_t *instance)
{
    int64_t count = json_get_int(instance, "memory_restarts", 0);
    int64_t next = json_get_int(instance, "next_memory_restart", -1);
    if (count == 0 && next < 0)
        return;
    start_clause(out);
    buf_printf(out, "max_memory_restart: %s restart%s", format_int(count).text,
               count == 1 ? "" : "s");
    if (next >= 0)
        buf_printf(out, ", next in %s", format_duration(next).text);
}

/* The next try comes first, since a long reason may be cut. */
static enum colour show_note(struct buf *out, const json_t *value, const json_t *instance)
{
    int64_t next_try = json_get_int(instance, "next_try", -1);
    int64_t dropped = json_get_int(instance, "dropped_log_bytes", 0);
    bool scheduled = text_equal(json_get_str(instance, "status"), "stopped");
    if (next_try >= 0)
        buf_printf(out, "next %s in %s", scheduled ? "run" : "try", format_duration(next_try).text);
    if (!value && text_equal(json_get_str(instance, "health"), "unhealthy"))
        buf_add_str(out, "fails its health check");
    if (value) {
        start_clause(out);
        add_value(out, value);
    }
    add_memory_restarts(out, instance);
    if (dropped > 0) {
        start_clause(out);
        buf_printf(out, "%s of logs dropped", format_size(dropped).text);
    }
    return COLOUR_DIM;
}

const struct instance_field instance_fields[] = {
    {{"host", .optional = true, .cut_to = 12}, "host", show_plain},
    {{"id", .right_aligned = true}, "id", show_plain},
    {{"name", .cut_to = 14}, "name", show_plain},
    {{"namespace", .optional = true, .cut_to = 9, .drop_order = 2}, "namespace", show_namespace},
    {{"mode", .drop_order = 1}, "mode", show_plain},
    {{"pid", .right_aligned = true, .drop_order = 4}, "pid", show_plain},
    {{.title = "status"}, "status", show_state},
    {{"health", .optional = true, .drop_order = 3}, "health", show_state},
    {{"restarts", .right_aligned = true, .drop_order = 10}, "restarts", show_plain},
    {{"uptime", .right_aligned = true, .drop_order = 5}, "uptime", show_duration},
    {{"cpu", .right_aligned = true, .drop_order = 6}, "cpu", show_percent},
    {{"memory", .right_aligned = true, .drop_order = 9}, "memory", show_size},
    {{"lag", .right_aligned = true, .optional = true, .drop_order = 7}, "lag", show_lag},
    {{"ports", .optional = true, .cut_to = 7, .drop_order = 8}, "ports", show_plain},
    {{"note", .optional = true, .is_note = true}, "reason", show_note},
};
const size_t instance_field_count = COUNT_OF(instance_fields);
