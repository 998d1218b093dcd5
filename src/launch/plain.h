/* The app's command as it was written, with nothing seen through. */
#pragma once

#include "src/launch/cmdline.h"
#include "src/launch/launch.h"

/* Fills in the words of `cmdline`, and the `runtime`, `script` and `interpreter` of `launch`. */
bool plain_resolve(struct cmdline *cmdline, struct launch *launch, struct error *error);
/* Whether the script is pm's own file server. */
bool plain_is_file_server(const struct launch *launch);
