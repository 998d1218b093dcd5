#pragma once

#include "cli/command.h"

/* Becomes `pm logs` for these instances. With `raw`: new output only, as it is. Returns on failure.
 */
int follow_logs(const struct invocation *call, const json_t *instances, bool raw);
