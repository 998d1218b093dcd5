/* Puts what the state machine reports into words, for the history and for waiting commands. */
#pragma once

#include "daemon/supervise/model/model.h"

/* `reports` is a set of `enum report`. Returns whether its output shows that retrying is useless.
 */
bool reports_tell(struct instance *instance, unsigned reports);
