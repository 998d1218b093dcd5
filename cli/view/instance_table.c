#include "cli/view/instance_table.h"

#include "cli/output/output.h"
#include "cli/view/instance.h"
#include "src/base/text.h"

#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static enum colour show_field(struct buf *text, size_t index, const json_t *instance)
{
    const struct instance_field *field = &instance_fields[index];
    buf_clear(text);
    return field->show(text, json_object_get(instance, field->member), instance);
}

static void render(const json_t *instances, size_t field_count, size_t width, bool coloured,
                   struct buf *out)
{
    AUTO_FREE struct column *columns = xcalloc(field_count, sizeof *columns);
    for (size_t i = 0; i < field_count; i++)
        columns[i] = instance_fields[i].column;
    struct table table = {.columns = columns, .column_count = field_count};
    AUTO_BUF struct buf text = {0};
    for (size_t row = 0; row < json_array_size(instances); row++) {
        for (size_t i = 0; i < field_count; i++) {
            enum colour colour = show_field(&text, i, json_array_get(instances, row));
            bool dash = text.length == 0 && !columns[i].optional;
            table_add(&table, dash ? "-" : text.data, dash ? COLOUR_DIM : colour);
        }
    }
    table_render(&table, width, coloured, out);
    table_free(&table);
}

void instance_table_render(const json_t *instances, size_t width, bool coloured, struct buf *out)
{
    render(instances, instance_field_count, width, coloured, out);
}

void instance_table_render_rows(const json_t *instances, size_t width, struct buf *out)
{
    render(instances, instance_field_count - 1, width, true, out);
}

void instance_table_print(const json_t *instances)
{
    if (json_array_size(instances) == 0)
        return;
    AUTO_BUF struct buf text = {0};
    instance_table_render(instances, terminal_columns(STDOUT_FILENO),
                          terminal_wants_colour(STDOUT_FILENO), &text);
    output_data(&text);
}

void instance_blocks_render(const json_t *instances, struct buf *out)
{
    AUTO_BUF struct buf text = {0};
    for (size_t row = 0; row < json_array_size(instances); row++) {
        buf_add_str(out, row > 0 ? "\n" : "");
        for (size_t i = 0; i < instance_field_count; i++) {
            show_field(&text, i, json_array_get(instances, row));
            if (text.length == 0)
                continue;
            buf_printf(out, "%s : ", instance_fields[i].column.title);
            terminal_add_str(out, text.data);
            buf_add_char(out, '\n');
        }
    }
}

struct sort_entry {
    json_t *instance;
    const json_t *key;
    size_t position;
};

static int compare_entries(const void *left, const void *right, void *descending)
{
    const struct sort_entry *a = left, *b = right;
    double x = json_number_value(a->key), y = json_number_value(b->key);
    int order = (x > y) - (x < y);
    if (!a->key || !b->key)
        order = !b->key - !a->key;
    else if (json_is_string(a->key) && json_is_string(b->key))
        order = strverscmp(json_string_value(a->key), json_string_value(b->key));
    if (order == 0)
        return a->position < b->position ? -1 : 1;
    return *(bool *)descending ? -order : order;
}

static const char *sort_member(const char *title, struct error *error)
{
    AUTO_BUF struct buf titles = {0};
    for (size_t i = 0; i < instance_field_count; i++) {
        if (text_equal(text_equal(title, "mem") ? "memory" : title,
                       instance_fields[i].column.title))
            return instance_fields[i].member;
        buf_printf(&titles, "%s%s", i > 0 ? ", " : "", instance_fields[i].column.title);
    }
    fail(error, "--sort: '%s' is not one of %s", title, titles.data);
    return NULL;
}

bool instances_sort(json_t *instances, const char *order, struct error *error)
{
    AUTO_FREE char *title = xstrndup(order, strcspn(order, ":"));
    const char *member = sort_member(title, error), *direction = order + strlen(title);
    bool descending = text_equal(direction, ":desc");
    if (!member)
        return false;
    if (*direction && !descending && !text_equal(direction, ":asc"))
        return fail(error, "--sort: the direction is asc or desc, not '%s'", direction + 1);

    size_t count = json_array_size(instances);
    AUTO_FREE struct sort_entry *entries = xcalloc(count + 1, sizeof *entries);
    for (size_t i = 0; i < count; i++) {
        json_t *instance = json_incref(json_array_get(instances, i));
        const json_t *key = json_object_get(instance, member);
        entries[i] =
            (struct sort_entry){instance, json_is_array(key) ? json_array_get(key, 0) : key, i};
    }
    qsort_r(entries, count, sizeof *entries, compare_entries, &descending);
    for (size_t i = 0; i < count; i++)
        json_array_set_new(instances, i, entries[i].instance);
    return true;
}
