#include "daemon/control/methods.h"

#include "daemon/supervise/model/model.h"
#include "src/base/text.h"

struct method {
    const char *name;
    void (*run)(struct call *call);
    bool during_shutdown;
};

static const struct method methods[] = {
    {"ping", method_ping, true},
    {"list", method_list, true},
    {"describe", method_describe, true},
    {"start", method_start, false},
    {"restart", method_restart, false},
    {"reload", method_reload, false},
    {"apply", method_apply, false},
    {"stop", method_stop, false},
    {"delete", method_delete, false},
    {"scale", method_scale, false},
    {"reset", method_reset, false},
    {"signal", method_signal, true},
    {"send", method_send, true},
    {"wait", method_wait, true},
    {"flush", method_flush, true},
    {"reload_logs", method_reload_logs, true},
    {"save", method_save, false},
    {"resurrect", method_resurrect, false},
    {"cleardump", method_cleardump, false},
    {"subscribe", method_subscribe, true},
    {"update", method_update, false},
    {"kill", method_kill, true},
};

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

static bool is_small_number(json_t *value)
{
    return json_is_integer(value) && json_integer_value(value) >= -APP_INSTANCES_MAX &&
           json_integer_value(value) <= APP_INSTANCES_MAX;
}

static bool is_count(json_t *value)
{
    return is_small_number(value) && json_integer_value(value) >= 0;
}

static bool is_duration(json_t *value)
{
    return json_is_integer(value) && json_integer_value(value) >= 0 &&
           json_integer_value(value) < INT64_MAX / 2;
}

static bool is_name_or_number(json_t *value)
{
    return json_is_string(value) || json_is_integer(value);
}

struct parameter {
    const char *name;
    bool (*is_valid)(json_t *value);
    bool is_list; /* of such values */
    const char *expected;
};

#define FLAG(name)                                                                                 \
    {                                                                                              \
        name, is_flag, false, "true or false"                                                      \
    }

/* A parameter has the same type in every method that takes it. */
static const struct parameter parameters[] = {
    {"targets", is_name_or_number, true, "an array of strings and ids"},
    {"names", is_text, true, "an array of strings"},
    {"apps", is_object, true, "an array of objects"},
    {"settings", is_object, false, "an object"},
    {"cwd", is_path, false, "an absolute path"},
    {"prune", is_path, false, "an absolute path"},
    {"program", is_path, false, "an absolute path"},
    {"name", is_name_or_number, false, "a string"},
    {"signal", is_name_or_number, false, "a signal's name or number"},
    {"existing", is_text, false, "a string"},
    {"status", is_text, false, "a string"},
    {"data", is_text, false, "a string"},
    {"instances", is_count, false, "a number from 0 to 10000"},
    {"parallel", is_count, false, "a number from 0 to 10000"},
    {"delta", is_small_number, false, "a number from -10000 to 10000"},
    {"timeout", is_duration, false, "a number of milliseconds"},
    FLAG("wait"),
    FLAG("progress"),
    FLAG("ignore_missing"),
    FLAG("usage"),
    FLAG("detail"),
    FLAG("env_changes"),
    FLAG("dry_run"),
    FLAG("force"),
    FLAG("keep_list"),
    FLAG("stored"),
};

static bool has_type(json_t *value, const struct parameter *parameter)
{
    if (!parameter->is_list)
        return parameter->is_valid(value);
    for (size_t i = 0; i < json_array_size(value); i++)
        if (!parameter->is_valid(json_array_get(value, i)))
            return false;
    return json_is_array(value);
}

static bool check_parameters(const json_t *params, struct error *error)
{
    bool none =
        !params || json_is_null(params) || (json_is_array(params) && !json_array_size(params));
    if (!none && !json_is_object(params))
        return fail(error, "parameters go by name, in an object");
    for (size_t i = 0; i < COUNT_OF(parameters); i++) {
        json_t *value = json_object_get(params, parameters[i].name);
        if (value && !has_type(value, &parameters[i]))
            return fail(error, "\"%s\" must be %s", parameters[i].name, parameters[i].expected);
    }
    json_t *env = json_object_get(params, "env");
    return !env || json_is_boolean(env) || caller_env_is_valid(env) ||
           fail(error, "\"env\" must be an object of strings");
}

void methods_dispatch(struct call *call, const char *name)
{
    const struct method *method = NULL;
    for (size_t i = 0; i < COUNT_OF(methods) && !method; i++)
        if (text_equal(methods[i].name, name))
            method = &methods[i];
    struct error error;
    if (!method)
        call_fail(call, RPC_UNKNOWN_METHOD, "there is no method \"%.64s\"", name);
    else if (!check_parameters(call->params, &error))
        call_fail(call, RPC_INVALID_PARAMS, "%s", error.text);
    else if (supervisor.shutting_down && !method->during_shutdown)
        call_fail(call, RPC_BUSY, "the daemon is shutting down");
    else
        method->run(call);
}
