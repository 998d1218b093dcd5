/* The types that are lists. */
#include "src/config/convert.h"

#include "src/base/text.h"
#include "src/config/app_config.h"
#include "src/config/config_text.h"

#include <string.h>

#define SPACES " \t\r\n"

static void add_part(json_t *list, const char *text, size_t length)
{
    if (length > 0)
        json_array_append_new(list, json_stringn_nocheck(text, length));
}

static const char *closing_quote(const char *at)
{
    return *at == '"' || *at == '\'' ? strchr(at + 1, *at) : NULL;
}

static size_t space_length(const char *at)
{
    return text_starts_with(at, NO_BREAK_SPACE) ? strlen(NO_BREAK_SPACE) : strspn(at, SPACES);
}

static const char *end_of_word(const char *at)
{
    for (; *at && space_length(at) == 0; at++) {
        const char *close = *at == '=' ? closing_quote(at + 1) : NULL;
        if (close)
            return close + 1;
    }
    return at;
}

/* As PM2 does it, with no shell: "a b" loses its quotes, and --key="a b" keeps them. */
static json_t *split_words(const char *text)
{
    json_t *words = json_array();
    for (const char *end; *text; text = end + space_length(end)) {
        const char *close = closing_quote(text);
        end = close ? close + 1 : end_of_word(text);
        if (!close)
            add_part(words, text, end - text);
        else if (text + 1 + strspn(text + 1, SPACES) != close)
            add_part(words, text + 1, close - text - 1);
    }
    return words;
}

static json_t *split_at(const char *text, const char *separators)
{
    json_t *parts = json_array();
    while (*(text += strspn(text, SPACES ","))) {
        size_t length = strcspn(text, separators), kept = length;
        while (strchr(SPACES, text[kept - 1]))
            kept--;
        add_part(parts, text, kept);
        text += length;
    }
    return parts;
}

static json_t *list_from_text(enum option_type type, const char *text)
{
    if (type == OPTION_WORDS)
        return split_words(text);
    if (type == OPTION_NAMES || type == OPTION_EXIT_CODES)
        return split_at(text, type == OPTION_NAMES ? "," : SPACES ",");
    json_t *list = json_array();
    add_part(list, text, strlen(text));
    return list;
}

static json_t *convert_item(enum option_type type, const json_t *item, struct error *error)
{
    AUTO_FREE char *text = convert_to_text(item);
    int64_t code;
    if (!text)
        return convert_mismatch(error, "text in the list", item);
    if (type == OPTION_EXIT_CODES)
        return text_to_int(text, &code) && code >= 0 && code <= 255
                   ? json_integer(code)
                   : convert_mismatch(error, "exit codes from 0 to 255", item);
    return type == OPTION_PATHS || type == OPTION_WATCH ? convert_path(text) : json_text(text);
}

static json_t *convert_items(const struct app_option *option, const json_t *items,
                             struct error *error)
{
    json_auto_t *list = json_array();
    for (size_t i = 0; i < json_array_size(items); i++) {
        const json_t *item = json_array_get(items, i);
        if (json_is_null(item))
            continue;
        json_t *converted = convert_item(option->type, item, error);
        if (!converted)
            return NULL;
        json_array_append_new(list, converted);
    }
    /* Only ignore_watch has a default that an empty list takes away. */
    if (json_array_size(list) == 0 && option->offset != offsetof(struct app_config, ignore_watch))
        return json_null();
    return json_incref(list);
}

json_t *convert_list(const struct app_option *option, const json_t *value, struct error *error)
{
    if (json_is_array(value))
        return convert_items(option, value, error);
    bool truth;
    if ((option->type == OPTION_WATCH || option->type == OPTION_FILTER) &&
        convert_to_bool(value, &truth)) {
        if (!truth)
            return json_null();
        return option->type == OPTION_WATCH ? list_from_text(OPTION_WATCH, ".") : json_true();
    }
    AUTO_FREE char *text = convert_to_text(value);
    if (!text || json_is_true(value))
        return convert_mismatch(error, "text or a list", value);
    if (option->type == OPTION_FILTER)
        return json_text(text);
    json_auto_t *items = list_from_text(option->type, text);
    return convert_items(option, items, error);
}
