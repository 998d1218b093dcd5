#include "src/launch/launch.h"

#include "src/base/text.h"
#include "src/launch/node_channel.h"
#include "src/launch/plain.h"
#include "src/launch/tools.h"
#include "src/launch/unwrap.h"

#include <stdlib.h>

static bool wants_cluster(const struct app_config *config)
{
    if (config->listen || config->exec_mode == EXEC_MODE_FORK)
        return false;
    return config->exec_mode == EXEC_MODE_CLUSTER ||
           (config->instances_given && !text_equal(config->interpreter, "none"));
}

static void take_cmdline(struct launch *launch, struct cmdline *cmdline)
{
    launch->takes_channel = launch->cluster || node_channel_is_taken(cmdline, launch);
    launch->program = xstrdup(cmdline_word(cmdline, 0));
    launch->argv = cmdline->words;
    cmdline->words = (struct strlist){0};
    launch->variables = json_incref(cmdline->variables);
    if (!text_equal(cmdline_folder(cmdline), cmdline->config->cwd))
        launch->folder = xstrdup(cmdline->folder);
}

static void take_unwrap(struct launch *launch, struct unwrap *unwrap)
{
    launch->setup = unwrap_setup_command(unwrap);
    launch->cluster = true;
    if (unwrap->arrived) {
        launch->runtime =
            tool_is_bun(cmdline_word(&unwrap->cmdline, 0)) ? RUNTIME_BUN : RUNTIME_NODE;
    } else {
        /* If the setup does not install the command, this fails and says so. */
        cmdline_insert(&unwrap->cmdline, 0, "/usr/bin/env");
        launch->runtime = RUNTIME_SCRIPT;
    }
    take_cmdline(launch, &unwrap->cmdline);
}

/* For an app whose server pm cannot make a cluster worker. */
static bool may_run_plainly(const struct launch *launch, const struct unwrap *unwrap,
                            struct error *error)
{
    const struct app_config *config = unwrap->cmdline.config;
    bool refused = unwrap->javascript
                       ? app_config_instance_count(config) > 1
                       : config->exec_mode == EXEC_MODE_CLUSTER && !plain_is_file_server(launch);
    return !refused ||
           fail(error,
                "its instances cannot share a port as a cluster: %s. If the app reads $PORT, "
                "`listen` (--listen PORT) shares one for any program; if it needs no shared port, "
                "set `exec_mode` to fork",
                unwrap->obstacle.text);
}

static bool resolve_cluster(struct launch *launch, struct cmdline *plain, struct error *error)
{
    struct unwrap unwrap = {0};
    cmdline_copy(&unwrap.cmdline, plain);
    bool resolved = true;
    if (unwrap_all(&unwrap))
        take_unwrap(launch, &unwrap);
    else if (may_run_plainly(launch, &unwrap, error))
        take_cmdline(launch, plain);
    else
        resolved = false;
    unwrap_free(&unwrap);
    return resolved;
}

bool launch_resolve(struct launch *launch, const struct app_config *config,
                    const json_t *environment, struct error *error)
{
    *launch = (struct launch){0};
    AUTO_CMDLINE struct cmdline cmdline = {.config = config, .environment = environment};
    bool resolved = plain_resolve(&cmdline, launch, error);
    if (resolved && wants_cluster(config))
        resolved = resolve_cluster(launch, &cmdline, error);
    else if (resolved)
        take_cmdline(launch, &cmdline);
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
