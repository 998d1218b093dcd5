/* pmd as a container's main process: it lives as long as its apps have something to do. */
#pragma once

#include "src/base/json.h"

/* Takes over `params`, those of a `start` request. */
void runtime_start(json_t *params);
/* Shuts down, with a fitting exit code, if an app has given up or nothing is left to run. */
void runtime_check(void);
