/* save, resurrect and cleardump. */
#include "cli/change.h"
#include "cli/commands/targets.h"
#include "cli/output/output.h"
#include "cli/session.h"

static int run_save(struct invocation *call)
{
    json_t *params = json_object();
    json_put_bool(params, "force", flag_given(call, "force"));
    json_auto_t *saved = session_call(call, "save", params);
    if (!saved)
        return EXIT_FAILED;
    long long apps = json_get_int(saved, "apps", 0);
    if (call->json)
        output_json(saved);
    else if (!json_get_bool(saved, "saved", false))
        output_warning("there are no apps, so the snapshot is left as it was; --force empties it");
    else
        output_notice("saved %lld app%s in %s", apps, apps == 1 ? "" : "s",
                      json_get_str(saved, "path"));
    return EXIT_DONE;
}

static int run_resurrect(struct invocation *call)
{
    return change_run(call, "resurrect", json_object());
}

static int run_cleardump(struct invocation *call)
{
    return change_act(call, "cleardump", NULL, "removed the snapshot");
}

static const struct flag save_flags[] = {
    {"force", 'f', NULL, "Save even an empty list"},
    {0},
};

const struct command save_command = {
    .name = "save",
    .aliases = "dump",
    .summary = "Take a snapshot of the list, for resurrect",
    .run = run_save,
    .flags = save_flags,
};

static const struct flag resurrect_flags[] = {NO_WAIT_FLAG, {0}};

const struct command resurrect_command = {
    .name = "resurrect",
    .summary = "Start the apps of the snapshot",
    .run = run_resurrect,
    .flags = resurrect_flags,
};

const struct command cleardump_command = {
    .name = "cleardump",
    .summary = "Remove the snapshot",
    .run = run_cleardump,
};
