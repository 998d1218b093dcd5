/* Instances in the shapes that scripts written for PM2 read. */
#pragma once

#include "src/base/json.h"

/* An element of `jlist`, from an instance with `detail`, `env` and its versions. */
json_t *pm2_process(const json_t *instance);
/* As Node prints a value: one field a line, bare keys, single quotes. */
void pm2_inspect(struct buf *out, const json_t *value);
