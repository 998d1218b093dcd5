/*
 * The way from an app's command, through launchers and shell lines, to the server itself.
 *
 * Node's cluster goes to the first Node process that starts, so that one has to be the server.
 * Each step rewrites `cmdline` into what its first word would have run. A step that cannot do that
 * returns false, with the reason in `obstacle`.
 */
#pragma once

#include "src/launch/cmdline.h"

struct unwrap {
    struct cmdline cmdline;
    json_t *setup;      /* the commands passed on the way: [{shell, text, folder, variables}] */
    json_t *node_flags; /* those given to a launcher, meant for the server */
    char *node;         /* the Node chosen for a launcher, likewise */
    size_t expanded;    /* bytes, in all its shell lines */
    bool javascript;    /* it has met a JavaScript tool, so the server is likely to be Node */
    bool arrived;       /* `cmdline` is Node or Bun, running the server */
    bool uninstalled;   /* it ends at a command that does not exist */
    struct error obstacle;
};

/* True if it arrived, or if the setup may yet install the command, as in `npm ci && next start`. */
bool unwrap_all(struct unwrap *unwrap);
void unwrap_free(struct unwrap *unwrap);

/* unwrap_shell.c. The words of `cmdline` from `first_argument` on are appended to the line. */
bool unwrap_enter_line(struct unwrap *unwrap, const char *shell, const char *line,
                       size_t first_argument);

/* unwrap_package.c: npm, yarn, pnpm, `bun run` and `node --run`. */
bool unwrap_enter_package_manager(struct unwrap *unwrap, const char *manager);
/* npx and its like, whose own arguments start at `index`. */
bool unwrap_enter_package_program(struct unwrap *unwrap, size_t index);
bool unwrap_names_package_script(const struct unwrap *unwrap, const char *name);

/* unwrap_setup.c */
void unwrap_add_setup(struct unwrap *unwrap, const char *shell, const char *text);
/* One command for /bin/sh, to be run in `cwd` with the server's variables; or NULL. */
char *unwrap_setup_command(const struct unwrap *unwrap);
