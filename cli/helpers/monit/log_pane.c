#include "cli/helpers/monit/log_pane.h"

#include "cli/helpers/monit/call.h"
#include "src/base/text.h"

/* Of a larger app, only the selected instance's log is shown. */
#define MOST_INSTANCES_MERGED 16
#define OLD_LINES 40
#define LINE_LIMIT 400

static void on_line(void *context, const struct log_origin *origin, const char *line, size_t size)
{
    struct log_pane *pane = context;
    struct log_entry *entry = &pane->entries[pane->added++ % LOG_PANE_LINES];
    entry->id = origin->id;
    entry->is_error = origin->is_error;
    size -= size > 0 && line[size - 1] == '\n';
    size_t kept = size < LINE_LIMIT ? size : LINE_LIMIT;
    while (kept > 0 && kept < size && (line[kept] & 0xc0) == 0x80)
        kept--;
    buf_clear(&entry->text);
    buf_add(&entry->text, line, kept);
    buf_add_str(&entry->text, kept < size ? ".." : "");
}

static void on_files_named(void *data, const struct call *call)
{
    struct log_pane *pane = data;
    pane->is_asking = false;
    if (!json_equal(call->params, pane->request) || json_array_size(call->reply.result) == 0)
        return;
    if (!pane->follower) {
        int64_t lines = OLD_LINES / (int64_t)json_array_size(call->reply.result);
        pane->follower = log_follower_new(
            &(struct log_follower_options){.lines = lines, .on_line = on_line, .context = pane});
    }
    log_follower_add(pane->follower, call->reply.result);
}

static void forget_app(struct log_pane *pane)
{
    if (pane->follower)
        log_follower_free(pane->follower);
    json_decref(pane->request);
    pane->follower = NULL;
    pane->request = NULL;
    pane->added = 0;
}

static json_t *request_for(const struct roster *roster, const json_t *instance)
{
    bool is_merged =
        roster_app_size(roster, json_get_str(instance, "name")) <= MOST_INSTANCES_MERGED;
    return json_pack("{s[O] sb sb}", is_merged ? "names" : "targets",
                     json_object_get(instance, is_merged ? "name" : "id"), "detail", true, "usage",
                     false);
}

static int64_t generation_of(const struct roster *roster, const char *name)
{
    int64_t sum = 0;
    for (size_t i = 0; i < roster->count; i++)
        if (text_equal(json_get_str(roster->rows[i]->instance, "name"), name))
            sum += 1 + json_get_int(roster->rows[i]->instance, "pid", 0);
    return sum;
}

void log_pane_select(struct log_pane *pane, const struct roster *roster)
{
    const struct row *row = roster_selected(roster);
    if (!row) {
        forget_app(pane);
        return;
    }
    json_auto_t *request = request_for(roster, row->instance);
    if (!json_equal(request, pane->request)) {
        forget_app(pane);
        pane->request = json_incref(request);
        pane->generation = 0;
    }
    int64_t generation = generation_of(roster, json_get_str(row->instance, "name"));
    if (generation != pane->generation && !pane->is_asking) {
        pane->generation = generation;
        pane->is_asking = true;
        call_start("list", json_deep_copy(request), on_files_named, pane);
    }
}

size_t log_pane_count(const struct log_pane *pane)
{
    return pane->added < LOG_PANE_LINES ? pane->added : LOG_PANE_LINES;
}

const struct log_entry *log_pane_at(const struct log_pane *pane, size_t index)
{
    return &pane->entries[(pane->added - log_pane_count(pane) + index) % LOG_PANE_LINES];
}
