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

static void take_invocation(struct launch *launch, struct invocation *call)
{
    launch->program = xstrdup(invocation_word(call, 0));
    launch->argv = call->words;
    call->words = (struct strlist){0};
    launch->variables = json_incref(call->variables);
    if (!text_equal(invocation_folder(call), call->config->cwd))
        launch->folder = xstrdup(call->folder);
}

static void take_trail(struct launch *launch, struct trail *trail)
{
    launch->setup = trail_setup_command(trail);
    launch->cluster = true;
    if (trail->arrived) {
        launch->runtime =
            tool_is_bun(invocation_word(&trail->call, 0)) ? RUNTIME_BUN : RUNTIME_NODE;
    } else {
        /* If the setup does not install the command, this fails and says so. */
        invocation_insert(&trail->call, 0, "/usr/bin/env");
        launch->runtime = RUNTIME_SCRIPT;
    }
    take_invocation(launch, &trail->call);
}

/* For an app whose server pm cannot make a cluster worker. */
static bool may_run_plainly(const struct launch *launch, const struct trail *trail,
                            struct error *error)
{
    const struct app_config *config = trail->call.config;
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

static bool resolve_cluster(struct launch *launch, struct invocation *plain, struct error *error)
{
    struct trail trail = {0};
    invocation_copy(&trail.call, plain);
    bool resolved = true;
    if (trail_follow(&trail))
        take_trail(launch, &trail);
    else if (may_run_plainly(launch, &trail, error))
        take_invocation(launch, plain);
    else
        resolved = false;
    trail_free(&trail);
    return resolved;
}

bool launch_resolve(struct launch *launch, const struct app_config *config,
                    const json_t *environment, struct error *error)
{
    *launch = (struct launch){0};
    AUTO_INVOCATION struct invocation call = {.config = config, .environment = environment};
    bool resolved = plain_resolve(&call, launch, error);
    if (resolved && wants_cluster(config))
        resolved = resolve_cluster(launch, &call, error);
    else if (resolved)
        take_invocation(launch, &call);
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
