/*
 * The way from an app's command, through launchers and shell lines, to the server itself.
 *
 * Node's cluster goes to the first Node process that starts, so that one has to be the server.
 * Each step rewrites `draft` into what its first word would have run. A step that cannot do that
 * returns false, with the reason in `obstacle`.
 */
#pragma once

#include "src/launch/draft.h"

struct trail {
    struct draft draft;
    json_t *setup;      /* the commands passed on the way: [{shell, text, folder, variables}] */
    json_t *node_flags; /* those given to a launcher, meant for the server */
    char *node;         /* the Node chosen for a launcher, likewise */
    size_t expanded;    /* bytes, in all its shell lines */
    bool javascript;    /* it has met a JavaScript tool, so the server is likely to be Node */
    bool arrived;       /* `draft` is Node or Bun, running the server */
    bool uninstalled;   /* it ends at a command that does not exist */
    struct error obstacle;
};

/* True if it arrived, or if the setup may yet install the command, as in `npm ci && next start`. */
bool trail_follow(struct trail *trail);
void trail_free(struct trail *trail);

/* trail_shell.c. The words of `draft` from `first_argument` on are appended to the line. */
bool trail_enter_line(struct trail *trail, const char *shell, const char *line,
                      size_t first_argument);

/* trail_package.c: npm, yarn, pnpm, `bun run` and `node --run`. */
bool trail_enter_package_manager(struct trail *trail, const char *manager);
/* npx and its like, whose own arguments start at `index`. */
bool trail_enter_package_program(struct trail *trail, size_t index);
bool trail_names_package_script(const struct trail *trail, const char *name);

/* trail_setup.c */
void trail_add_setup(struct trail *trail, const char *shell, const char *text);
/* One command for /bin/sh, to be run in `cwd` with the server's variables; or NULL. */
char *trail_setup_command(const struct trail *trail);
