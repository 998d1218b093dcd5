#pragma once

#include "src/base/json.h"

/* One instance in full, with its recent events. It shows no value from the environment. */
void description_render(const json_t *instance, bool coloured, struct buf *out);
/* One line. `named` adds whose event it is. */
void event_render(const json_t *event, bool named, bool coloured, struct buf *out);
