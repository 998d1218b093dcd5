#include "daemon/control/parameters.h"

#include "daemon/supervise/model/release.h"
#include "src/base/nearest.h"
#include "src/base/text.h"

static bool is_flag(json_t *value)
{
    return json_is_boolean(value);
}

static bool is_text(json_t *value)
{
    return json_is_string(value);
}

static bool is_path(json_t *value)
{
    return json_is_string(value) && json_string_value(value)[0] == '/';
}

static bool is_object(json_t *value)
{
    return json_is_object(value);
}

static bool is_between(const json_t *value, int64_t least, int64_t most)
{
    return json_is_integer(value) && json_integer_value(value) >= least &&
           json_integer_value(value) <= most;
}

static bool is_count(json_t *value)
{
    return is_between(value, 0, APP_INSTANCES_MAX);
}

static bool is_delta(json_t *value)
{
    return is_between(value, -APP_INSTANCES_MAX, APP_INSTANCES_MAX);
}

/* It leaves room to add the time of day. */
static bool is_duration(json_t *value)
{
    return is_between(value, 0, INT64_MAX / 2);
}

static bool is_position(json_t *value)
{
    return is_between(value, 0, INT64_MAX) || text_equal(json_string_value(value), "now");
}

static bool is_text_or_number(json_t *value)
{
    return json_is_string(value) || json_is_integer(value);
}

static const struct type {
    bool (*is_valid)(json_t *value);
    const char *expected;
    bool is_list; /* of such values */
} types[] = {
    [TYPE_FLAG] = {is_flag, .expected = "true or false"},
    [TYPE_TEXT] = {is_text, .expected = "a string"},
    [TYPE_PATH] = {is_path, .expected = "an absolute path"},
    [TYPE_COUNT] = {is_count, .expected = "a number from 0 to 10000"},
    [TYPE_DELTA] = {is_delta, .expected = "a number from -10000 to 10000"},
    [TYPE_DURATION] = {is_duration, .expected = "a number of milliseconds"},
    [TYPE_POSITION] = {is_position, .expected = "an event's seq, or \"now\""},
    [TYPE_SIGNAL] = {is_text_or_number, .expected = "a signal's name or number"},
    [TYPE_TARGET] = {is_text_or_number, .expected = "a string or an id"},
    [TYPE_TARGETS] = {is_text_or_number, "an array of strings and ids", .is_list = true},
    [TYPE_NAMES] = {is_text, "an array of strings", .is_list = true},
    [TYPE_APPS] = {is_object, "an array of objects", .is_list = true},
    [TYPE_SETTINGS] = {is_object, .expected = "an object"},
    [TYPE_ENVIRONMENT] = {caller_env_is_valid, .expected = "an object of strings"},
};

static bool has_type(json_t *value, const struct type *type)
{
    if (!type->is_list)
        return type->is_valid(value);
    for (size_t i = 0; i < json_array_size(value); i++)
        if (!type->is_valid(json_array_get(value, i)))
            return false;
    return json_is_array(value);
}

static bool check_word(const struct parameter *parameter, const char *word, struct error *error)
{
    if (word && text_among(word, parameter->words))
        return true;
    AUTO_BUF struct buf choices = {0};
    for (const char *const *at = parameter->words; *at; at++)
        buf_printf(&choices, "%s%s", at == parameter->words ? "" : at[1] ? ", " : " or ", *at);
    return fail(error, "\"%s\" must be %s", parameter->name, buf_str(&choices));
}

static bool check_value(const struct parameter *parameter, json_t *value, struct error *error)
{
    if (parameter->type == TYPE_WORD)
        return check_word(parameter, json_string_value(value), error);
    return has_type(value, &types[parameter->type]) ||
           fail(error, "\"%s\" must be %s", parameter->name, types[parameter->type].expected);
}

static bool refuse_unknown(const struct parameter *declared, const char *name, const char *subject,
                           struct error *error)
{
    struct nearest search = {.typed = name};
    AUTO_BUF struct buf taken = {0};
    for (const struct parameter *parameter = declared; parameter->name; parameter++) {
        if (parameter->presence == PARAMETER_LEGACY)
            continue;
        nearest_offer(&search, parameter->name);
        buf_printf(&taken, "%s%s", taken.length > 0 ? ", " : "", parameter->name);
    }
    fail(error, "%s has no parameter \"%.64s\"", subject, name);
    if (search.best)
        return fail(error, "%s; did you mean \"%s\"?", error->text, search.best);
    return fail(error, "%s; it takes %s", error->text, taken.length > 0 ? taken.data : "none");
}

static bool check_presence(const struct parameter *parameter, const json_t *params,
                           struct error *error)
{
    const char *name = parameter->name, *other = parameter->alternative;
    bool given = json_object_get(params, name), replaced = other && json_object_get(params, other);
    if (given && replaced)
        return fail(error, "give \"%s\" or \"%s\", not both", name, other);
    if (given || replaced || parameter->presence != PARAMETER_REQUIRED)
        return true;
    return other ? fail(error, "\"%s\" or \"%s\" is missing", name, other)
                 : fail(error, "\"%s\" is missing", name);
}

bool parameters_check(const struct parameter *declared, json_t *params, const char *subject,
                      struct error *error)
{
    /* Client libraries have these three ways to say "none". */
    bool none =
        !params || json_is_null(params) || (json_is_array(params) && !json_array_size(params));
    if (!none && !json_is_object(params))
        return fail(error, "parameters go by name, in an object");
    const char *name;
    json_t *value;
    json_object_foreach (params, name, value) {
        const struct parameter *parameter = declared;
        while (parameter->name && !text_equal(parameter->name, name))
            parameter++;
        if (!parameter->name)
            return refuse_unknown(declared, name, subject, error);
        if (!check_value(parameter, value, error))
            return false;
    }
    for (const struct parameter *parameter = declared; parameter->name; parameter++)
        if (!check_presence(parameter, params, error))
            return false;
    return true;
}
