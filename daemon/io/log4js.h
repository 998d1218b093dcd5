/* In a cluster worker, log4js writes nothing itself: it sends each event to the primary. */
#pragma once

#include "src/base/json.h"

/* If `message` is such an event, appends it as a log line. */
bool log4js_render(const json_t *message, struct buf *line);
