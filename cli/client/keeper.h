/* Ending a daemon that does not answer. */
#pragma once

#include "src/base/error.h"

/* Sends SIGTERM to the keeper of this home, and waits until it has ended. */
bool keeper_terminate(struct error *error);
