/* YAML through libyaml's events, with plain values typed as YAML 1.2 does. */
#include "cli/config/formats.h"

#include "src/base/text.h"
#include "src/config/config_text.h"
#include "src/config/convert.h"

#include <stdlib.h>
#include <string.h>
#include <yaml.h>

struct loader {
    const char *text;
    yaml_parser_t parser;
    yaml_event_t event;
    int line;
    json_t *anchors; /* name: [value, expanded size] */
    size_t expanded;
    int containers;
    struct error *error;
};

static bool advance(struct loader *loader)
{
    const yaml_parser_t *parser = &loader->parser;
    yaml_event_delete(&loader->event);
    if (yaml_parser_parse(&loader->parser, &loader->event)) {
        loader->line = (int)loader->event.start_mark.line + 1;
        return true;
    }
    if (parser->error == YAML_READER_ERROR) {
        size_t offset = strnlen(loader->text, parser->problem_offset);
        loader->line = config_text_line(loader->text, loader->text + offset);
        return fail(loader->error, "%s; save the file as UTF-8", parser->problem);
    }
    loader->line = (int)parser->problem_mark.line + 1;
    if (parser->problem_mark.column == 0 && strstr(parser->problem, "cannot start any token") &&
        strstr(loader->text, "\n\t"))
        return fail(loader->error, "YAML is indented with spaces, not tabs");
    return fail(loader->error, "%s%s%s", parser->problem, parser->context ? " " : "",
                parser->context ? parser->context : "");
}

/* A number that would not print as it was written, such as 1.10 or 007, stays text. */
static json_t *plain_number(const char *text)
{
    char *end;
    int base = text_starts_with(text, "0x") ? 16 : (text_starts_with(text, "0o") ? 8 : 0);
    if (base) {
        long long number = strtoll(text + 2, &end, base);
        return text[2] && !*end && strlen(text) < 16 ? json_integer(number) : NULL;
    }
    int64_t whole;
    json_auto_t *number =
        text_to_int(text, &whole) ? json_integer(whole) : json_real(strtod(text, NULL));
    AUTO_FREE char *printed = number ? convert_to_text(number) : NULL;
    return text_equal(printed, text) ? json_incref(number) : NULL;
}

static json_t *read_scalar(struct loader *loader, bool as_text)
{
    const char *text = (const char *)loader->event.data.scalar.value;
    const char *tag = (const char *)loader->event.data.scalar.tag;
    loader->expanded += loader->event.data.scalar.length;
    if (strlen(text) < loader->event.data.scalar.length) {
        fail(loader->error, "a string cannot hold a NUL");
        return NULL;
    }
    if (tag && !text_starts_with(tag, "tag:yaml.org,2002:")) {
        fail(loader->error, "unknown tag %.40s; put the value in quotes", tag);
        return NULL;
    }
    if (as_text || loader->event.data.scalar.style != YAML_PLAIN_SCALAR_STYLE ||
        text_equal(tag, YAML_STR_TAG))
        return json_text(text);
    if (!*text || choice_index("~|null|Null|NULL", text) >= 0)
        return json_null();
    int truth = choice_index("false|False|FALSE|true|True|TRUE", text);
    if (truth >= 0)
        return json_boolean(truth >= 3);
    json_t *number = strchr("-0123456789", *text) ? plain_number(text) : NULL;
    return number ? number : json_text(text);
}

static json_t *read_alias(struct loader *loader)
{
    const char *name = (const char *)loader->event.data.alias.anchor;
    const json_t *anchor = json_object_get(loader->anchors, name);
    if (!anchor) {
        fail(loader->error, "*%.40s has no anchor before it; quote a value that starts with *",
             name);
        return NULL;
    }
    loader->expanded += json_integer_value(json_array_get(anchor, 1));
    return json_incref(json_array_get(anchor, 0));
}

static json_t *read_node(struct loader *loader, int depth, bool is_key);

static json_t *read_sequence(struct loader *loader, int depth)
{
    json_auto_t *list = json_array();
    while (advance(loader)) {
        if (loader->event.type == YAML_SEQUENCE_END_EVENT)
            return json_incref(list);
        json_t *item = read_node(loader, depth + 1, false);
        if (!item)
            break;
        json_array_append_new(list, item);
    }
    return NULL;
}

/* Of several sources, the first to have a key wins. */
static bool merge(json_t *merged, json_t *source, struct error *error)
{
    if (json_is_object(source))
        return json_object_update_missing(merged, source) == 0;
    bool ok = json_is_array(source) || fail(error, "<< takes a mapping, or a list of them");
    for (size_t i = 0; ok && i < json_array_size(source); i++)
        ok = merge(merged, json_array_get(source, i), error);
    return ok;
}

static bool read_pair(struct loader *loader, int depth, json_t *own, json_t *merged)
{
    json_auto_t *key_node = read_node(loader, depth + 1, true);
    if (!key_node)
        return false;
    AUTO_FREE char *key = convert_to_text(key_node);
    if (!key)
        return fail(loader->error, "a key must be text");
    if (json_object_get(own, key))
        return fail(loader->error, "%.80s is given twice", key);
    json_auto_t *value = advance(loader) ? read_node(loader, depth + 1, false) : NULL;
    if (value && strcmp(key, "<<") == 0)
        return merge(merged, value, loader->error);
    if (value)
        json_put(own, key, json_incref(value));
    return value;
}

static json_t *read_mapping(struct loader *loader, int depth)
{
    json_auto_t *own = json_object();
    json_auto_t *merged = json_object();
    while (advance(loader)) {
        if (loader->event.type == YAML_MAPPING_END_EVENT) {
            json_object_update(merged, own);
            return json_incref(merged);
        }
        if (!read_pair(loader, depth, own, merged))
            break;
    }
    return NULL;
}

static const char *anchor_of(const yaml_event_t *event)
{
    if (event->type == YAML_SCALAR_EVENT)
        return (const char *)event->data.scalar.anchor;
    if (event->type == YAML_SEQUENCE_START_EVENT)
        return (const char *)event->data.sequence_start.anchor;
    return event->type == YAML_MAPPING_START_EVENT ? (const char *)event->data.mapping_start.anchor
                                                   : NULL;
}

/* Reads the node that the current event starts. */
static json_t *read_node(struct loader *loader, int depth, bool is_key)
{
    AUTO_FREE char *anchor = anchor_of(&loader->event) ? xstrdup(anchor_of(&loader->event)) : NULL;
    size_t before = loader->expanded;
    json_auto_t *node = NULL;
    loader->expanded += 4;
    if (loader->event.type == YAML_SCALAR_EVENT)
        node = read_scalar(loader, is_key);
    else if (loader->event.type == YAML_ALIAS_EVENT)
        node = read_alias(loader);
    else if (depth >= CONFIG_DEPTH_MAX)
        fail(loader->error, "nested over the limit of %d levels", CONFIG_DEPTH_MAX);
    else if (++loader->containers > CONFIG_CONTAINERS_MAX)
        fail(loader->error, "over the limit of %d lists and objects", CONFIG_CONTAINERS_MAX);
    else if (loader->event.type == YAML_SEQUENCE_START_EVENT)
        node = read_sequence(loader, depth);
    else
        node = read_mapping(loader, depth);

    if (node && loader->expanded > CONFIG_EXPANDED_MAX) {
        fail(loader->error, "with its aliases written out, it is over the limit of %zu MiB",
             CONFIG_EXPANDED_MAX >> 20);
        return NULL;
    }
    if (node && anchor)
        json_put(loader->anchors, anchor,
                 json_pack("[OI]", node, (json_int_t)(loader->expanded - before)));
    return json_incref(node);
}

/* The one document that is not empty, or null. */
static json_t *read_stream(struct loader *loader)
{
    json_auto_t *document = json_null();
    while (advance(loader)) {
        if (loader->event.type == YAML_STREAM_END_EVENT)
            return json_incref(document);
        if (loader->event.type != YAML_DOCUMENT_START_EVENT)
            continue;
        int line = loader->line;
        json_auto_t *next = advance(loader) ? read_node(loader, 0, false) : NULL;
        if (!next)
            break;
        if (json_is_null(document)) {
            document = json_incref(next);
        } else if (!json_is_null(next)) {
            loader->line = line;
            fail(loader->error, "a second document; put all the apps in one list");
            break;
        }
    }
    return NULL;
}

json_t *yaml_read(const char *label, const char *text, struct error *error)
{
    json_auto_t *anchors = json_object();
    struct loader loader = {.text = text, .anchors = anchors, .error = error};
    yaml_parser_initialize(&loader.parser);
    yaml_parser_set_encoding(&loader.parser, YAML_UTF8_ENCODING);
    yaml_parser_set_input_string(&loader.parser, (const unsigned char *)text, strlen(text));
    json_t *document = read_stream(&loader);
    yaml_event_delete(&loader.event);
    yaml_parser_delete(&loader.parser);
    if (!document)
        fail(error, "%s:%d: %s", label, loader.line, error->text);
    return document;
}
