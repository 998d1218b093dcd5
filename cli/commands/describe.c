/* The commands that print facts about some instances: describe, env, pid and id. */
#include "cli/output/format.h"
#include "cli/output/output.h"
#include "cli/output/terminal.h"
#include "cli/session.h"
#include "cli/versions.h"
#include "cli/view/description.h"

#include <unistd.h>

static int run_describe(struct invocation *call)
{
    json_auto_t *instances = session_call(call, "describe", session_targets(call, 0));
    if (!instances)
        return EXIT_FAILED;
    if (!session_host(call))
        versions_add(instances);
    if (call->json) {
        output_json(instances);
        return EXIT_DONE;
    }
    AUTO_BUF struct buf text = {0};
    bool coloured = terminal_wants_colour(STDOUT_FILENO);
    for (size_t i = 0; i < json_array_size(instances); i++) {
        buf_add_str(&text, i > 0 ? "\n\n" : "");
        description_render(json_array_get(instances, i), coloured, &text);
    }
    output_data(&text);
    return EXIT_DONE;
}

static json_t *list_with(const struct invocation *call, const char *option)
{
    json_t *params = session_targets(call, 0);
    json_put_bool(params, "usage", false);
    json_put_bool(params, option, true);
    return session_call(call, "list", params);
}

static int run_env(struct invocation *call)
{
    json_auto_t *instances = list_with(call, "env");
    if (!instances)
        return EXIT_FAILED;
    const json_t *first = json_array_get(instances, 0);
    json_t *variables = json_object_get(first, "env"), *value;
    if (!variables)
        return output_error("'%s' has no environment to show", call->args.items[0]);
    if (json_array_size(instances) > 1)
        output_notice("%zu instances match; this is id %s", json_array_size(instances),
                      format_int(json_get_int(first, "id", 0)).text);
    const char *name;
    if (call->json)
        output_json(variables);
    else
        json_object_foreach (variables, name, value)
            output_line("%s: %s", name, json_string_value(value));
    return EXIT_DONE;
}

/* Scripts ask these two whether an app exists, so finding none is an answer and not a failure. */
static json_t *list_member(const struct invocation *call, const char *member)
{
    json_auto_t *instances = list_with(call, "ignore_missing");
    json_t *numbers = instances ? json_array() : NULL;
    for (size_t i = 0; i < json_array_size(instances); i++)
        json_array_append_new(numbers,
                              json_integer(json_get_int(json_array_get(instances, i), member, 0)));
    if (numbers && call->json)
        output_json(numbers);
    return numbers;
}

static int run_pid(struct invocation *call)
{
    json_auto_t *pids = list_member(call, "pid");
    for (size_t i = 0; !call->json && i < json_array_size(pids); i++)
        output_line("%s", format_int(json_integer_value(json_array_get(pids, i))).text);
    return pids ? EXIT_DONE : EXIT_FAILED;
}

static int run_id(struct invocation *call)
{
    json_auto_t *ids = list_member(call, "id");
    AUTO_BUF struct buf text = {0};
    for (size_t i = 0; i < json_array_size(ids); i++)
        buf_printf(&text, "%s %s", i > 0 ? "," : "",
                   format_int(json_integer_value(json_array_get(ids, i))).text);
    if (ids && !call->json)
        output_line("[%s%s]", buf_str(&text), text.length > 0 ? " " : "");
    return ids ? EXIT_DONE : EXIT_FAILED;
}

const struct command describe_command = {
    .name = "describe",
    .aliases = "desc info show",
    .usage = "TARGET...",
    .summary = "Show an app in full, with its recent events",
    .run = run_describe,
    .min_args = 1,
    .max_args = ANY_NUMBER,
    .completes = COMPLETE_APPS,
};

const struct command env_command = {
    .name = "env",
    .usage = "TARGET",
    .summary = "Print an instance's environment",
    .run = run_env,
    .min_args = 1,
    .max_args = 1,
    .completes = COMPLETE_APPS,
};

const struct command pid_command = {
    .name = "pid",
    .usage = "[TARGET...]",
    .summary = "Print process ids",
    .run = run_pid,
    .max_args = ANY_NUMBER,
    .completes = COMPLETE_APPS,
};

const struct command id_command = {
    .name = "id",
    .usage = "TARGET...",
    .summary = "Print instance ids",
    .run = run_id,
    .min_args = 1,
    .max_args = ANY_NUMBER,
    .completes = COMPLETE_APPS,
};
