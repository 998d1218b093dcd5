/* Commands that are programs of their own, which keeps their libraries out of pm. */
#include "cli/commands/program.h"
#include "cli/output/output.h"
#include "cli/session.h"
#include "src/os/install.h"

/* The helper gets each flag as --NAME or --NAME=VALUE, then "--" and the arguments. */
static int run_helper(struct invocation *call)
{
    /* From libexec a helper cannot find pmd, so the daemon is started here. */
    if (!session_host(call) && !session_client(call))
        return EXIT_FAILED;
    AUTO_FREE char *name = xasprintf("pm-%s", call->command->name);
    AUTO_STRLIST struct strlist argv = {0};
    strlist_add_owned(&argv, install_helper(name));
    const char *flag;
    json_t *values;
    json_object_foreach (call->flags, flag, values) {
        const char *value = flag_text(call, flag);
        strlist_add_owned(&argv, xasprintf("--%s%s%s", flag, *value ? "=" : "", value));
    }
    strlist_add(&argv, "--");
    for (size_t i = 0; i < call->args.count; i++)
        strlist_add(&argv, call->args.items[i]);
    return program_exec(&argv);
}

const struct command monit_command = {
    .name = "monit",
    .aliases = "dashboard dash imonit",
    .summary = "Watch the apps and their logs on a live dashboard",
    .run = run_helper,
    .local_only = true,
};

static const struct flag metrics_flags[] = {
    {"listen", 0, "[HOST:]PORT", "Serve them over HTTP, on loopback unless HOST is given"},
    {0},
};

const struct command metrics_command = {
    .name = "metrics",
    .summary = "Print or serve metrics for Prometheus",
    .run = run_helper,
    .flags = metrics_flags,
};
