#include "daemon/io/log4js.h"

#include "src/base/text.h"

#include <string.h>

#define DEPTH_MAX 8
/* References can repeat, so a short message could otherwise expand without bound. */
#define LINE_MAX_BYTES ((size_t)1024 * 1024)

/* The event is in the "flatted" format: an array in which a nested string is an entry's index. */
static const json_t *follow(const json_t *entries, const json_t *value)
{
    int64_t index;
    bool reference = json_is_string(value) && text_to_int(json_string_value(value), &index);
    return reference ? json_array_get(entries, (size_t)index) : value;
}

static const json_t *member(const json_t *entries, const json_t *object, const char *key)
{
    return follow(entries, json_object_get(object, key));
}

static const char *text_of(const json_t *value)
{
    return json_is_string(value) ? json_string_value(value) : "";
}

static void write_value(struct buf *line, const json_t *entries, const json_t *value, int depth)
{
    if (!json_is_object(value) && !json_is_array(value)) {
        json_write(line, value);
        return;
    }
    if (depth > DEPTH_MAX) {
        buf_add_str(line, "...");
        return;
    }
    buf_add_char(line, json_is_array(value) ? '[' : '{');
    void *pair = json_object_iter((json_t *)value);
    for (size_t i = 0; (pair || i < json_array_size(value)) && line->length < LINE_MAX_BYTES; i++) {
        buf_add_str(line, i > 0 ? "," : "");
        if (pair) {
            json_write_string(line, json_object_iter_key(pair), strlen(json_object_iter_key(pair)));
            buf_add_char(line, ':');
        }
        const json_t *next = pair ? json_object_iter_value(pair) : json_array_get(value, i);
        write_value(line, entries, follow(entries, next), depth + 1);
        pair = json_object_iter_next((json_t *)value, pair);
    }
    buf_add_char(line, json_is_array(value) ? ']' : '}');
}

bool log4js_render(const json_t *message, struct buf *line)
{
    const char *flatted = json_get_str(message, "data");
    if (!flatted || !text_equal(json_get_str(message, "topic"), "log4js:message"))
        return false;
    struct error ignored;
    json_auto_t *entries = json_read(flatted, strlen(flatted), &ignored);
    const json_t *event = json_array_get(entries, 0), *items = member(entries, event, "data");
    if (!json_is_array(items)) {
        buf_printf(line, "%s\n", flatted);
        return true;
    }
    buf_printf(line, "[%s] [%s] %s -", text_of(member(entries, event, "startTime")),
               text_of(member(entries, member(entries, event, "level"), "levelStr")),
               text_of(member(entries, event, "categoryName")));
    for (size_t i = 0; i < json_array_size(items) && line->length < LINE_MAX_BYTES; i++) {
        const json_t *item = follow(entries, json_array_get(items, i));
        const json_t *stack = member(entries, item, "stack");
        buf_add_char(line, ' ');
        if (json_is_string(item) || json_is_string(stack))
            buf_add_str(line, text_of(stack ? stack : item));
        else
            write_value(line, entries, item, 0);
    }
    buf_add_char(line, '\n');
    return true;
}
