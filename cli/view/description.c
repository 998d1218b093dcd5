#include "cli/view/description.h"

#include "cli/output/format.h"
#include "cli/view/instance.h"
#include "src/base/text.h"
#include "src/config/options.h"

#include <string.h>

#define LABEL_WIDTH 19

struct sheet {
    struct buf *out;
    bool coloured;
};

/* Where PM2 has the same row, the label is PM2's: scripts look for it. */
static const struct {
    const char *label, *member;
} details[] = {
    {"instance", "index"},
    {"instances", "instances"},
    {"version", "version"},
    {"script path", "script"},
    {"interpreter", "interpreter"},
    {"node.js version", "node_version"},
    {"exec cwd", "cwd"},
    {"user", "user"},
    {"out log path", "out_log"},
    {"error log path", "error_log"},
    {"entire log path", "combined_log"},
    {"pid path", "pid_file"},
    {"unstable restarts", "unstable_restarts"},
    {"last exit code", "exit_code"},
    {"last exit signal", "exit_signal"},
    {"watching", "watching"},
    {"requests", "requests"},
    {"4xx answers", "client_errors"},
    {"5xx or no answer", "server_errors"},
    {"connections stay", "cannot_move"},
};

static void add_text(const struct sheet *sheet, const char *text, enum colour colour)
{
    colour = sheet->coloured ? colour : COLOUR_NONE;
    terminal_start_colour(sheet->out, colour);
    terminal_add_str(sheet->out, text);
    terminal_end_colour(sheet->out, colour);
}

static void add_row(const struct sheet *sheet, const char *label, const char *text,
                    enum colour colour)
{
    if (!*text)
        return;
    size_t width = terminal_add_str(sheet->out, label);
    buf_printf(sheet->out, "%*s", width < LABEL_WIDTH ? (int)(LABEL_WIDTH - width) : 1, "");
    add_text(sheet, text, colour);
    buf_add_char(sheet->out, '\n');
}

static void add_heading(const struct sheet *sheet, const char *title)
{
    buf_add_char(sheet->out, '\n');
    add_text(sheet, title, COLOUR_BOLD);
    buf_add_char(sheet->out, '\n');
}

static void add_moment(const struct sheet *sheet, const char *label, const json_t *moment)
{
    if (json_integer_value(moment) > 0)
        add_row(sheet, label, format_moment(json_integer_value(moment)).text, COLOUR_NONE);
}

static void add_facts(const struct sheet *sheet, const json_t *instance)
{
    AUTO_BUF struct buf text = {0};
    for (size_t i = 0; i < instance_field_count; i++, buf_clear(&text)) {
        const struct instance_field *field = &instance_fields[i];
        enum colour colour = field->show(&text, json_object_get(instance, field->member), instance);
        const char *label = text_equal(field->member, "mode") ? "exec mode" : field->column.title;
        add_row(sheet, label, buf_str(&text), colour);
    }
    for (size_t i = 0; i < COUNT_OF(details); i++, buf_clear(&text)) {
        add_value(&text, json_object_get(instance, details[i].member));
        add_row(sheet, details[i].label, buf_str(&text), COLOUR_NONE);
    }
    add_moment(sheet, "created at", json_object_get(instance, "created_at"));
    add_moment(sheet, "started at", json_object_get(instance, "started_at"));
}

static void add_settings(const struct sheet *sheet, json_t *settings)
{
    bool any = false;
    const char *key;
    json_t *value;
    json_object_foreach (settings, key, value) {
        const struct app_option *option = option_find(key);
        bool shown_above =
            text_equal(key, "name") || text_equal(key, "script") || text_equal(key, "cwd");
        if (shown_above || !option || option->type == OPTION_ENV)
            continue;
        if (!any)
            add_heading(sheet, "Settings");
        any = true;
        AUTO_BUF struct buf text = {0};
        if (json_is_array(value))
            json_write(&text, value);
        else if (option->type == OPTION_SIZE)
            buf_add_str(&text, format_size(json_integer_value(value)).text);
        else
            add_value(&text, value);
        buf_add_str(&text, option->type == OPTION_DURATION ? "ms" : "");
        add_row(sheet, key, buf_str(&text), COLOUR_NONE);
    }
}

void description_render(const json_t *instance, bool coloured, struct buf *out)
{
    const struct sheet sheet = {out, coloured};
    add_facts(&sheet, instance);
    add_settings(&sheet, json_object_get(instance, "settings"));
    const json_t *events = json_object_get(instance, "events");
    if (json_array_size(events) > 0)
        add_heading(&sheet, "Recent events");
    for (size_t i = 0; i < json_array_size(events); i++)
        event_render(json_array_get(events, i), false, coloured, out);
}

static enum colour event_colour(const char *kind)
{
    if (text_equal(kind, "online") || text_equal(kind, "healthy") || text_equal(kind, "reloaded"))
        return COLOUR_GREEN;
    if (text_equal(kind, "errored") || text_equal(kind, "unhealthy") ||
        text_equal(kind, "reload failed"))
        return COLOUR_RED;
    return text_equal(kind, "exit") || text_equal(kind, "warning") ? COLOUR_YELLOW : COLOUR_NONE;
}

void event_render(const json_t *event, bool named, bool coloured, struct buf *out)
{
    const struct sheet sheet = {out, coloured};
    const char *kind = json_get_str(event, "event"), *text = json_get_str(event, "text");
    add_text(&sheet, format_moment(json_get_int(event, "time", 0)).text, COLOUR_DIM);
    buf_add_str(out, "  ");
    if (named && json_get_str(event, "name")) {
        if (json_object_get(event, "id"))
            buf_printf(out, "%s|", format_int(json_get_int(event, "id", 0)).text);
        add_text(&sheet, json_get_str(event, "name"), COLOUR_CYAN);
        buf_add_str(out, "  ");
    }
    add_text(&sheet, kind, event_colour(kind));
    if (json_get_int(event, "pid", 0) > 0)
        buf_printf(out, " (pid %s)", format_int(json_get_int(event, "pid", 0)).text);
    if (text && *text) {
        buf_add_str(out, ": ");
        add_text(&sheet, text, COLOUR_NONE);
    }
    buf_add_char(out, '\n');
}
