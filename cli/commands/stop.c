/* stop and delete. */
#include "cli/change.h"
#include "cli/commands/targets.h"
#include "cli/output/output.h"

static json_t *params_by_name(const json_t *apps)
{
    json_t *params = json_object(), *names = json_array();
    for (size_t i = 0; i < json_array_size(apps); i++)
        json_array_append(names, json_object_get(json_array_get(apps, i), "name"));
    json_put(params, "names", names);
    json_put_bool(params, "ignore_missing", true);
    return params;
}

/* The command's name is the method's. */
static int run_end(struct invocation *call)
{
    AUTO_TARGETS struct targets targets = {0};
    int code = targets_read(&targets, call, false);
    if (code != EXIT_DONE)
        return code;
    const char *method = call->command->name;
    struct change change = {0};
    if (targets.words.count > 0)
        change_call(&change, call, method, targets_word_params(call, &targets.words));
    if (json_array_size(targets.apps) > 0)
        change_call(&change, call, method, params_by_name(targets.apps));
    if (!change.failed && json_array_size(json_object_get(change.outcome, "changes")) == 0)
        output_notice("there is nothing to %s", method);
    return change_finish(&change, call);
}

static const struct flag flags[] = {
    ENV_FLAG, ONLY_FLAG, IDLE_FLAG("force", 'f'), IDLE_FLAG("watch", 0), {0},
};

const struct command stop_command = {
    .name = "stop",
    .usage = "TARGET|FILE...",
    .summary = "Stop apps, and keep them in the list",
    .run = run_end,
    .flags = flags,
    .min_args = 1,
    .max_args = ANY_NUMBER,
    .completes = COMPLETE_APPS | COMPLETE_FILES,
};

const struct command delete_command = {
    .name = "delete",
    .aliases = "del",
    .usage = "TARGET|FILE...",
    .summary = "Stop apps, and take them off the list",
    .run = run_end,
    .flags = flags,
    .min_args = 1,
    .max_args = ANY_NUMBER,
    .completes = COMPLETE_APPS | COMPLETE_FILES,
};
