#include "src/launch/launch.h"

#include "src/base/text.h"
#include "src/launch/plain.h"
#include "src/launch/tools.h"
#include "src/launch/trail.h"

#include <stdlib.h>

static bool wants_cluster(const struct app_config *config)
{
    if (config->listen || config->exec_mode == EXEC_MODE_FORK)
        return false;
    return config->exec_mode == EXEC_MODE_CLUSTER ||
           (config->instances_given && !text_equal(config->interpreter, "none"));
}

static void take_draft(struct launch *launch, struct draft *draft)
{
    launch->program = xstrdup(draft_word(draft, 0));
    launch->argv = draft->words;
    draft->words = (struct strlist){0};
    launch->variables = json_incref(draft->variables);
    if (!text_equal(draft_folder(draft), draft->config->cwd))
        launch->folder = xstrdup(draft->folder);
}

static void take_trail(struct launch *launch, struct trail *trail)
{
    launch->setup = trail_setup_command(trail);
    launch->cluster = true;
    if (trail->arrived) {
        launch->runtime = tool_is_bun(draft_word(&trail->draft, 0)) ? RUNTIME_BUN : RUNTIME_NODE;
    } else {
        /* If the setup does not install the command, this fails and says so. */
        draft_insert(&trail->draft, 0, "/usr/bin/env");
        launch->runtime = RUNTIME_SCRIPT;
    }
    take_draft(launch, &trail->draft);
}

/* For an app whose server pm cannot make a cluster worker. */
static bool may_run_plainly(const struct launch *launch, const struct trail *trail,
                            struct error *error)
{
    const struct app_config *config = trail->draft.config;
    bool refused = trail->javascript
                       ? app_config_instance_count(config) > 1
                       : config->exec_mode == EXEC_MODE_CLUSTER && !plain_is_file_server(launch);
    return !refused ||
           fail(error,
                "its instances cannot share a port as a cluster: %s. If the app reads $PORT, "
                "`listen` (--listen PORT) shares one for any program; if it needs no shared port, "
                "set `exec_mode` to fork",
                trail->obstacle.text);
}

static bool resolve_cluster(struct launch *launch, struct draft *plain, struct error *error)
{
    struct trail trail = {0};
    draft_copy(&trail.draft, plain);
    bool resolved = true;
    if (trail_follow(&trail))
        take_trail(launch, &trail);
    else if (may_run_plainly(launch, &trail, error))
        take_draft(launch, plain);
    else
        resolved = false;
    trail_free(&trail);
    return resolved;
}

bool launch_resolve(struct launch *launch, const struct app_config *config,
                    const json_t *environment, struct error *error)
{
    *launch = (struct launch){0};
    AUTO_DRAFT struct draft draft = {.config = config, .environment = environment};
    bool resolved = plain_resolve(&draft, launch, error);
    if (resolved && wants_cluster(config))
        resolved = resolve_cluster(launch, &draft, error);
    else if (resolved)
        take_draft(launch, &draft);
    if (!resolved)
        launch_free(launch);
    return resolved;
}

void launch_free(struct launch *launch)
{
    free(launch->program);
    strlist_free(&launch->argv);
    free(launch->folder);
    free(launch->setup);
    json_decref(launch->variables);
    free(launch->script);
    free(launch->interpreter);
    *launch = (struct launch){0};
}
