/*
 * Which programs are given NODE_CHANNEL_FD. A Node process that inherits the variable without the
 * descriptor aborts, so a program in another language must not get it.
 */
#pragma once

#include "src/launch/cmdline.h"
#include "src/launch/launch.h"

bool node_channel_is_taken(const struct cmdline *cmdline, const struct launch *launch);
