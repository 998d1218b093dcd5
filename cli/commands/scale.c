#include "cli/change.h"
#include "cli/commands/targets.h"
#include "cli/output/output.h"
#include "src/base/text.h"

static int run_scale(struct invocation *call)
{
    const char *amount = call->args.items[1];
    int64_t number;
    if (!text_to_int(amount, &number))
        return output_misuse("'%s' is not a count such as 4, +1 or -1", amount);
    json_t *params = json_object();
    json_put_str(params, "name", call->args.items[0]);
    json_put_int(params, *amount == '+' || *amount == '-' ? "delta" : "instances", number);
    return change_run(call, "scale", params);
}

static const struct flag flags[] = {NO_WAIT_FLAG, {0}};

const struct command scale_command = {
    .name = "scale",
    .usage = "NAME N|+N|-N",
    .summary = "Change how many instances an app has",
    .run = run_scale,
    .flags = flags,
    .min_args = 2,
    .max_args = 2,
    .completes = COMPLETE_APPS,
};
