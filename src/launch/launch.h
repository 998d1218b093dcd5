/* Works out, from an app's settings and the files as they are now, what to execute. */
#pragma once

#include "src/config/app_config.h"

enum runtime {
    RUNTIME_BINARY, /* a compiled program: it gets no message channel unless a setting needs one */
    RUNTIME_SCRIPT, /* another interpreter, a shell command, or a launcher such as npm */
    RUNTIME_NODE,   /* the process is the app's own Node, so argv[1] may take Node's flags */
    RUNTIME_BUN,
};

struct launch {
    char *program; /* for execve() */
    struct strlist argv;
    char *folder; /* where to run it, if a `cd` or a package manager leaves `cwd`; or NULL */
    enum runtime runtime;
    bool cluster; /* Node or Bun that shares its port among the instances */
    /* A shell command to run once per start or reload, before the instances; or NULL. */
    char *setup;
    json_t *variables; /* to lay over the environment, as npm would; or NULL */
    char *script;      /* absolute, for display: PM2's pm_exec_path */
    char *interpreter; /* for display: PM2's exec_interpreter, "none" when there is none */
};

/*
 * The app's own variables: the caller's (less filter_env and what belongs to another manager),
 * env_file, env, env_NAME, port, and the defaults. Read anew at each call.
 */
json_t *launch_environment(const struct app_config *config, const json_t *caller,
                           struct strlist *warnings, struct error *error);

/* `environment` supplies PATH. On failure there is nothing to free. */
bool launch_resolve(struct launch *launch, const struct app_config *config,
                    const json_t *environment, struct error *error);
void launch_free(struct launch *launch);
