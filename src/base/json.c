#include "src/base/json.h"

#include "src/base/text.h"

#include <string.h>

/* U+10FF80 to U+10FFFF in UTF-8: F4 8F BE 80 to F4 8F BF BF. */
static bool is_byte_stand_in(const char *at, size_t size)
{
    return size >= 4 && at[0] == '\xF4' && at[1] == '\x8F' && (at[2] & 0xFE) == 0xBE;
}

json_t *json_text(const char *bytes)
{
    return bytes ? json_string_nocheck(bytes) : json_null();
}

json_t *json_from_strlist(const struct strlist *list)
{
    json_t *array = json_array();
    for (size_t i = 0; i < list->count; i++)
        json_array_append_new(array, json_text(list->items[i]));
    return array;
}

void json_put(json_t *object, const char *key, json_t *value)
{
    json_object_set_new_nocheck(object, key, value);
}

void json_put_str(json_t *object, const char *key, const char *bytes)
{
    if (bytes)
        json_put(object, key, json_text(bytes));
}

void json_put_int(json_t *object, const char *key, int64_t value)
{
    json_put(object, key, json_integer(value));
}

void json_put_bool(json_t *object, const char *key, bool value)
{
    json_put(object, key, json_boolean(value));
}

const char *json_get_str(const json_t *object, const char *key)
{
    return json_string_value(json_object_get(object, key));
}

int64_t json_get_int(const json_t *object, const char *key, int64_t fallback)
{
    const json_t *value = json_object_get(object, key);
    return json_is_integer(value) ? json_integer_value(value) : fallback;
}

bool json_get_bool(const json_t *object, const char *key, bool fallback)
{
    const json_t *value = json_object_get(object, key);
    return json_is_boolean(value) ? json_is_true(value) : fallback;
}

static void write_escaped(struct buf *out, unsigned char byte)
{
    static const char plain[] = "\"\\\n\r\t", escaped[] = "\"\\nrt";
    const char *known = byte ? strchr(plain, byte) : NULL;
    if (known)
        buf_add(out, (char[]){'\\', escaped[known - plain]}, 2);
    else if (byte < 0x80)
        buf_printf(out, "\\u%04x", byte);
    else
        buf_add(out, (unsigned char[]){0xF4, 0x8F, 0xBC | byte >> 6, 0x80 | (byte & 0x3F)}, 4);
}

void json_write_string(struct buf *out, const char *bytes, size_t size)
{
    buf_add_char(out, '"');
    size_t written = 0;
    for (size_t at = 0; at < size;) {
        unsigned char byte = bytes[at];
        size_t length = byte >= 0x20 && byte != '"' && byte != '\\';
        if (byte >= 0x80)
            length = is_byte_stand_in(bytes + at, size - at)
                         ? 0
                         : text_utf8_length(bytes + at, size - at);
        if (length > 0) {
            at += length;
            continue;
        }
        buf_add(out, bytes + written, at - written);
        write_escaped(out, byte);
        written = ++at;
    }
    buf_add(out, bytes + written, size - written);
    buf_add_char(out, '"');
}

void json_write_int(struct buf *out, int64_t value)
{
    char digits[24];
    char *first = digits + sizeof digits;
    uint64_t rest = value < 0 ? -(uint64_t)value : (uint64_t)value;
    do
        *--first = (char)('0' + rest % 10);
    while (rest /= 10);
    if (value < 0)
        *--first = '-';
    buf_add(out, first, digits + sizeof digits - first);
}

static void write_object(struct buf *out, json_t *object)
{
    const char *key, *separator = "";
    json_t *member;
    buf_add_char(out, '{');
    json_object_foreach (object, key, member) {
        buf_add_str(out, separator);
        json_write_string(out, key, strlen(key));
        buf_add_char(out, ':');
        json_write(out, member);
        separator = ",";
    }
    buf_add_char(out, '}');
}

static void write_array(struct buf *out, const json_t *array)
{
    buf_add_char(out, '[');
    for (size_t i = 0; i < json_array_size(array); i++) {
        if (i > 0)
            buf_add_char(out, ',');
        json_write(out, json_array_get(array, i));
    }
    buf_add_char(out, ']');
}

void json_write(struct buf *out, const json_t *value)
{
    if (json_is_object(value))
        write_object(out, (json_t *)value);
    else if (json_is_array(value))
        write_array(out, value);
    else if (json_is_string(value))
        json_write_string(out, json_string_value(value), json_string_length(value));
    else if (json_is_integer(value))
        json_write_int(out, json_integer_value(value));
    else if (json_is_real(value))
        buf_printf(out, "%.15g", json_real_value(value));
    else if (json_is_boolean(value))
        buf_add_str(out, json_is_true(value) ? "true" : "false");
    else
        buf_add_str(out, "null");
}

static char *restore_bytes(const char *text)
{
    struct buf raw = {0};
    for (size_t at = 0, size = strlen(text); at < size; at++) {
        char byte = text[at];
        if (is_byte_stand_in(text + at, size - at)) {
            byte = (char)((text[at + 2] & 0x03) << 6 | (text[at + 3] & 0x3F));
            at += 3;
        }
        buf_add_char(&raw, byte);
    }
    return buf_take(&raw);
}

static json_t *with_raw_bytes(json_t *value)
{
    if (json_is_string(value)) {
        AUTO_FREE char *raw = restore_bytes(json_string_value(value));
        return json_text(raw);
    }
    if (json_is_array(value)) {
        json_t *array = json_array();
        for (size_t i = 0; i < json_array_size(value); i++)
            json_array_append_new(array, with_raw_bytes(json_array_get(value, i)));
        return array;
    }
    if (!json_is_object(value))
        return json_incref(value);
    json_t *object = json_object(), *member;
    const char *key;
    json_object_foreach (value, key, member) {
        AUTO_FREE char *raw_key = restore_bytes(key);
        json_put(object, raw_key, with_raw_bytes(member));
    }
    return object;
}

json_t *json_read(const char *text, size_t size, struct error *error)
{
    json_error_t problem;
    json_t *value = json_loadb(text, size, JSON_DECODE_ANY, &problem);
    if (!value) {
        fail(error, "%s", problem.text);
        return NULL;
    }
    if (!memmem(text, size, "\xF4\x8F", 2) && !memmem(text, size, "\\udbff", 6) &&
        !memmem(text, size, "\\uDBFF", 6))
        return value;
    json_t *raw = with_raw_bytes(value);
    json_decref(value);
    return raw;
}
