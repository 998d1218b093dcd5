/* Whether pm's agent is loaded into a Node app, and what Node needs in order to load it. */
#pragma once

#include "src/launch/cmdline.h"
#include "src/launch/launch.h"

/* The agent's first file, for an app that is no cluster. */
#define AGENT_FOR_PLAIN_APP "plain.cjs"

/* Once the runtime is known. Sets `holds_ports`, and may add one of Node's flags. */
void agent_prepare(struct launch *launch, struct cmdline *cmdline);
