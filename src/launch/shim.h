/* Where npm links to a package's program, pnpm writes a shell script that runs Node on it. */
#pragma once

#include "src/launch/cmdline.h"

/*
 * The first word is the path of a file that holds `text`. If that is such a script, puts Node's
 * arguments in its place, and sets NODE_PATH as it would.
 */
bool shim_replace(struct cmdline *cmdline, const char *text);
