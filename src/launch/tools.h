/* What pm knows, by name, of the programs that start JavaScript apps. */
#pragma once

#include "src/launch/cmdline.h"

bool tool_is_node(const char *path);
bool tool_is_bun(const char *path);
bool tool_is_shell(const char *path);

/* Allocated: "tsx" for /usr/bin/tsx and node_modules/tsx/dist/cli.mjs, but "tsx.js" for tsx.js. */
char *tool_name(const char *path);
/* Whether pm can work out the command that this launcher would run. */
bool tool_is_transparent(const char *name);
/* If the tool runs the app as a child that pm cannot see, what to start instead; or NULL. */
const char *tool_replacement(const char *name, const char *subcommand);
/* Whether a command of this name shows that a command line is about JavaScript. */
bool tool_is_javascript(const char *path);

/* In a call of Node: the index of the script, or the number of words if there is none. */
size_t node_script_index(const struct cmdline *cmdline);
/* Whether one of Node's own flags, those before the script, starts with `prefix`. */
bool node_has_flag(const struct cmdline *cmdline, const char *prefix);
/* Whether the call of Node only starts another process, which is the app. */
bool node_is_launcher(const struct cmdline *cmdline);
