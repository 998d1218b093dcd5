/* restart, reload, and the commands that bring the apps in line with a config file. */
#include "cli/change.h"
#include "cli/commands/targets.h"
#include "cli/config/config_file.h"
#include "cli/output/output.h"
#include "src/base/text.h"

static int renew(const struct invocation *call, const char *method, bool all_files)
{
    AUTO_TARGETS struct targets targets = {0};
    int code = targets_read(&targets, call, all_files);
    if (code != EXIT_DONE)
        return code;
    if (!targets.apps && flag_given(call, "env"))
        return output_misuse("--env picks a section of a config file, so name the file: "
                             "pm %s FILE --env %s",
                             method, flag_text(call, "env"));
    struct change change = {0};
    if (targets.apps)
        change_call(&change, call, "start", targets_app_params(call, targets.apps, method));
    if (targets.words.count > 0)
        change_call(&change, call, method, targets_word_params(call, &targets.words));
    return change_finish(&change, call);
}

static int run_restart(struct invocation *call)
{
    return renew(call, "restart", false);
}

static int run_reload(struct invocation *call)
{
    return renew(call, "reload", false);
}

static int run_start_or_restart(struct invocation *call)
{
    return renew(call, "restart", true);
}

static int run_start_or_reload(struct invocation *call)
{
    return renew(call, "reload", true);
}

static int run_apply(struct invocation *call)
{
    bool prune = flag_given(call, "prune"), dry_run = flag_given(call, "dry-run");
    const char *path = call->args.count > 0 ? call->args.items[0] : config_file_default();
    if (prune && flag_given(call, "only"))
        return output_misuse(
            "--prune cannot go with --only: it would delete the file's other apps");
    if (prune && text_equal(path, "-"))
        return output_misuse("--prune needs a file, to know which apps came from it");
    AUTO_TARGETS struct targets targets = {0};
    int code = targets_read(&targets, call, true);
    if (code != EXIT_DONE)
        return code;
    json_t *params = targets_app_params(call, targets.apps, NULL);
    json_put_bool(params, "dry_run", dry_run);
    AUTO_FREE char *identity = prune ? config_file_identity(path) : NULL;
    json_put_str(params, "prune", identity);
    struct change change = {.itemized = true};
    change_call(&change, call, "apply", params);
    code = change_finish(&change, call);
    if (dry_run && code == EXIT_DONE)
        output_notice("this was a dry run: nothing has changed");
    return code;
}

static const struct flag restart_flags[] = {
    ENV_FLAG,
    ONLY_FLAG,
    UPDATE_ENV_FLAG,
    NO_WAIT_FLAG,
    {"parallel", 0, "N", NULL},
    IDLE_FLAG("force", 'f'),
    {0},
};

static const struct flag reload_flags[] = {
    ENV_FLAG, ONLY_FLAG, UPDATE_ENV_FLAG, PARALLEL_FLAG, IDLE_FLAG("force", 'f'), {0},
};

static const struct flag apply_flags[] = {
    ENV_FLAG,
    ONLY_FLAG,
    {"dry-run", 0, NULL, "Only show what would change"},
    {"prune", 0, NULL, "Delete the apps that have left the file"},
    {0},
};

const struct command restart_command = {
    .name = "restart",
    .usage = "TARGET|FILE...",
    .summary = "Stop apps and start them again",
    .run = run_restart,
    .flags = restart_flags,
    .min_args = 1,
    .max_args = ANY_NUMBER,
    .completes = COMPLETE_APPS | COMPLETE_FILES,
    .app_flags = true,
};

const struct command reload_command = {
    .name = "reload",
    .aliases = "gracefulReload",
    .usage = "TARGET|FILE...",
    .summary = "Replace the instances without losing a request",
    .run = run_reload,
    .flags = reload_flags,
    .min_args = 1,
    .max_args = ANY_NUMBER,
    .completes = COMPLETE_APPS | COMPLETE_FILES,
    .app_flags = true,
};

const struct command start_or_restart_command = {
    .name = "startOrRestart",
    .usage = "[FILE...]",
    .summary = "Start a file's apps, restarting those that run",
    .run = run_start_or_restart,
    .flags = restart_flags,
    .max_args = ANY_NUMBER,
    .completes = COMPLETE_FILES,
    .app_flags = true,
};

const struct command start_or_reload_command = {
    .name = "startOrReload",
    .aliases = "startOrGracefulReload",
    .usage = "[FILE...]",
    .summary = "Start a file's apps, reloading those that run",
    .run = run_start_or_reload,
    .flags = reload_flags,
    .max_args = ANY_NUMBER,
    .completes = COMPLETE_FILES,
    .app_flags = true,
};

const struct command apply_command = {
    .name = "apply",
    .usage = "[FILE]",
    .summary = "Make the apps match a file, touching only what changed",
    .run = run_apply,
    .flags = apply_flags,
    .max_args = 1,
    .completes = COMPLETE_FILES,
};
