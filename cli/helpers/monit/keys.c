#include "cli/helpers/monit/keys.h"

#include "cli/helpers/monit/call.h"
#include "cli/helpers/monit/screen.h"
#include "cli/output/format.h"
#include "cli/output/terminal.h"
#include "src/os/clock.h"

#include <curses.h>
#include <limits.h>

#define ESCAPE '\033'
#define DELETE 0x7f
#define MESSAGE_MS 4000
#define NAME_COLUMNS 20

struct action {
    int key;
    const char *method;
    const char *doing;
    const char *done;
    bool whole_apps_only;
};

static const struct action actions[] = {
    {'r', "restart", "restarting", "restarted", false},
    {'l', "reload", "reloading", "reloaded", true},
    {'s', "stop", "stopping", "stopped", false},
};

/* Empties the message, to be written anew. */
static struct buf *new_message(struct dashboard *dashboard, int64_t ends, bool is_failure)
{
    buf_clear(&dashboard->message);
    dashboard->message_ends = ends;
    dashboard->is_failure = is_failure;
    return &dashboard->message;
}

static void add_target(struct buf *out, const json_t *params)
{
    const json_t *name = json_array_get(json_object_get(params, "names"), 0);
    const json_t *id = json_array_get(json_object_get(params, "targets"), 0);
    if (name)
        buf_printf(out, " %s", json_string_value(name));
    else
        buf_printf(out, " id %s", format_int(json_integer_value(id)).text);
}

static void on_action_done(void *data, const struct call *call)
{
    struct dashboard *dashboard = data;
    if (call->reply.code != 0) {
        /* It must not pass for the answer to a question that it has replaced. */
        dashboard->action = NULL;
        const json_t *failure = json_array_get(json_object_get(call->reply.result, "failures"), 0);
        const char *reason = json_get_str(failure, "reason");
        struct buf *message = new_message(dashboard, INT64_MAX, true);
        buf_printf(message, "cannot %s", call->method);
        add_target(message, call->params);
        buf_printf(message, ": %s", reason ? reason : call->reply.error.text);
    } else if (!dashboard->action) {
        struct buf *message = new_message(dashboard, clock_steady_ms() + MESSAGE_MS, false);
        for (size_t i = 0; i < COUNT_OF(actions); i++)
            if (actions[i].method == call->method)
                buf_add_str(message, actions[i].done);
        add_target(message, call->params);
    }
}

/* A stray key must not stop production, so each action asks first. */
static void ask(struct dashboard *dashboard, const struct action *action)
{
    const struct row *row = roster_selected(&dashboard->roster);
    if (!row)
        return;
    dashboard->action = action;
    json_decref(dashboard->subject);
    dashboard->subject = json_incref((json_t *)row->instance);
    const char *name = json_get_str(row->instance, "name");
    size_t size = roster_app_size(&dashboard->roster, name);
    struct buf *message = new_message(dashboard, INT64_MAX, false);
    buf_printf(message, "%s ", action->method);
    terminal_add_cut(message, name, NAME_COLUMNS);
    if (size > 1 && !action->whole_apps_only)
        buf_printf(message, "?  y all %zu instances  i only id %s  n no", size,
                   format_int(row->id).text);
    else
        buf_add_str(message, "?  y yes  n no");
}

static void answer(struct dashboard *dashboard, int key)
{
    const struct action *action = dashboard->action;
    dashboard->action = NULL;
    json_t *params;
    if (key == 'y')
        params = json_pack("{s[O]}", "names", json_object_get(dashboard->subject, "name"));
    else if (key == 'i' && !action->whole_apps_only)
        params = json_pack("{s[O]}", "targets", json_object_get(dashboard->subject, "id"));
    else
        return;
    struct buf *message = new_message(dashboard, INT64_MAX, false);
    buf_add_str(message, action->doing);
    add_target(message, params);
    call_start(action->method, params, on_action_done, dashboard);
}

static void erase_character(struct buf *text)
{
    while (text->length > 0) {
        bool continues = (text->data[--text->length] & 0xc0) == 0x80;
        text->data[text->length] = '\0';
        if (!continues)
            return;
    }
}

static void edit_filter(struct dashboard *dashboard, int key)
{
    struct buf *filter = &dashboard->roster.filter;
    if (key == ESCAPE)
        buf_clear(filter);
    else if (key == KEY_BACKSPACE || key == DELETE || key == '\b')
        erase_character(filter);
    else if (key >= ' ' && key <= UCHAR_MAX)
        buf_add_char(filter, (char)key);
    dashboard->is_filtering = key != ESCAPE && key != '\n' && key != KEY_ENTER;
    roster_refilter(&dashboard->roster);
}

static long steps_for(const struct dashboard *dashboard, int key)
{
    switch (key) {
    case KEY_UP:
    case 'k':
        return -1;
    case KEY_DOWN:
    case 'j':
        return 1;
    case KEY_PPAGE:
        return -screen_page_size(dashboard);
    case KEY_NPAGE:
        return screen_page_size(dashboard);
    case KEY_HOME:
    case 'g':
        return -(long)dashboard->roster.count;
    case KEY_END:
    case 'G':
        return (long)dashboard->roster.count;
    default:
        return 0;
    }
}

void keys_press(struct dashboard *dashboard, int key)
{
    if (key == KEY_RESIZE)
        return;
    buf_clear(&dashboard->message);
    if (dashboard->action) {
        answer(dashboard, key);
    } else if (key == ESCAPE || (dashboard->is_filtering && key != KEY_UP && key != KEY_DOWN)) {
        edit_filter(dashboard, key);
    } else if (key == '/') {
        dashboard->is_filtering = true;
    } else if (key == 'q') {
        dashboard->is_finished = true;
    } else {
        roster_move(&dashboard->roster, steps_for(dashboard, key));
        for (size_t i = 0; i < COUNT_OF(actions); i++)
            if (actions[i].key == key)
                ask(dashboard, &actions[i]);
    }
}
