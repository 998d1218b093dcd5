/* A thread that gives away the connections on which a request has come while the loop is blocked.
 */
#pragma once

#include <stdbool.h>

/* Call it on the loop's thread. */
bool watchdog_start(void);
