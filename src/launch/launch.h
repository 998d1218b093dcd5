/* Works out, from an app's settings and the files as they are now, what to execute. */
#pragma once

#include "src/config/app_config.h"

enum runtime {
    RUNTIME_BINARY, /* a compiled program */
    RUNTIME_SCRIPT, /* another interpreter, a shell command, or a launcher such as npm */
    RUNTIME_NODE,   /* the process is the app's own Node, so argv[1] may take Node's flags */
    RUNTIME_BUN,
};

struct launch {
    char *program; /* for execve() */
    struct strlist argv;
    char *folder; /* where to run it, if a `cd` or a package manager leaves `cwd`; or NULL */
    enum runtime runtime;
    bool takes_channel; /* it is Node or Bun, or passes their message channel on to one */
    bool cluster;       /* Node or Bun that shares its port among the instances */
    /* A shell command to run once per start or reload, before the instances; or NULL. */
    char *setup;
    json_t *variables; /* to lay over the environment, as npm would; or NULL */
    char *script;      /* absolute, for display: PM2's pm_exec_path */
    char *interpreter; /* for display: PM2's exec_interpreter, "none" when there is none */
};

/* The variables in the app's env_file, read now; or NULL. `warnings` may be NULL. */
json_t *launch_read_env_files(const struct app_config *config, struct strlist *warnings,
                              struct error *error);
/*
 * The app's own variables: the caller's (less filter_env and what belongs to another manager),
 * those from its files, env, env_NAME, port, and the defaults. It reads no file.
 */
json_t *launch_environment(const struct app_config *config, const json_t *caller,
                           const json_t *from_files);

/* `environment` supplies PATH. On failure there is nothing to free. */
bool launch_resolve(struct launch *launch, const struct app_config *config,
                    const json_t *environment, struct error *error);
void launch_free(struct launch *launch);
