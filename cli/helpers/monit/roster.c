#include "cli/helpers/monit/roster.h"

#include "src/base/text.h"

#include <stdlib.h>
#include <string.h>

static bool is_same_instance(const json_t *a, const json_t *b)
{
    return text_equal(json_get_str(a, "name"), json_get_str(b, "name"));
}

static void add_samples(struct row *row)
{
    static const char *const members[GAUGE_COUNT] = {
        [GAUGE_CPU] = "cpu", [GAUGE_MEMORY] = "memory", [GAUGE_LAG] = "lag"};
    bool is_running = json_get_int(row->instance, "pid", 0) > 0;
    for (size_t i = 0; i < GAUGE_COUNT; i++) {
        const json_t *value = json_object_get(row->instance, members[i]);
        history_add(&row->histories[i], value && is_running ? json_number_value(value) : -1);
    }
}

static void free_rows(struct roster *roster)
{
    for (size_t i = 0; i < roster->count; i++)
        free(roster->rows[i]);
    free(roster->rows);
    json_decref(roster->list);
}

void roster_update(struct roster *roster, json_t *list)
{
    size_t count = json_array_size(list);
    struct row **rows = xcalloc(count + 1, sizeof(struct row *));
    for (size_t i = 0, old = 0; i < count; i++) {
        const json_t *instance = json_array_get(list, i);
        int64_t id = json_get_int(instance, "id", 0);
        while (old < roster->count && roster->rows[old]->id < id)
            old++;
        if (old < roster->count && roster->rows[old]->id == id &&
            is_same_instance(roster->rows[old]->instance, instance)) {
            rows[i] = roster->rows[old];
            roster->rows[old++] = NULL;
        } else {
            rows[i] = xcalloc(1, sizeof(struct row));
        }
        rows[i]->id = id;
        rows[i]->instance = instance;
        add_samples(rows[i]);
    }
    free_rows(roster);
    roster->list = json_incref(list);
    roster->rows = rows;
    roster->count = count;
    roster_refilter(roster);
}

static bool passes(const json_t *instance, const char *filter)
{
    static const char *const members[] = {"name", "namespace", "status"};
    for (size_t i = 0; i < COUNT_OF(members); i++) {
        const char *text = json_get_str(instance, members[i]);
        /* Or "a", "de" and so on would match every app that has no namespace. */
        bool is_default_namespace = i == 1 && text_equal(text, "default");
        if (text && !is_default_namespace && strcasestr(text, filter))
            return true;
    }
    return false;
}

void roster_refilter(struct roster *roster)
{
    roster->shown = xreallocarray(roster->shown, roster->count + 1, sizeof(struct row *));
    roster->shown_count = roster->position = 0;
    for (size_t i = 0; i < roster->count; i++) {
        struct row *row = roster->rows[i];
        if (!passes(row->instance, buf_str(&roster->filter)))
            continue;
        if (row->id <= roster->chosen_id)
            roster->position = roster->shown_count;
        roster->shown[roster->shown_count++] = row;
    }
    roster_move(roster, 0);
}

void roster_move(struct roster *roster, long steps)
{
    if (roster->shown_count == 0)
        return;
    long last = (long)roster->shown_count - 1;
    long position = (long)roster->position + steps;
    roster->position = position < 0 ? 0 : position > last ? last : position;
    roster->chosen_id = roster->shown[roster->position]->id;
}

const struct row *roster_selected(const struct roster *roster)
{
    return roster->shown_count > 0 ? roster->shown[roster->position] : NULL;
}

size_t roster_app_size(const struct roster *roster, const char *name)
{
    size_t size = 0;
    for (size_t i = 0; i < roster->count; i++)
        size += text_equal(json_get_str(roster->rows[i]->instance, "name"), name);
    return size;
}

void roster_free(struct roster *roster)
{
    free_rows(roster);
    free(roster->shown);
    buf_free(&roster->filter);
}
