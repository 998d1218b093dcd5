/* The instances of a `list` reply as metrics. NULL stands for a daemon that does not answer. */
#pragma once

#include "src/base/json.h"

/* Prometheus's text format. */
void exposition_write(struct buf *out, const json_t *instances);
/* The same samples as an array of {metric, labels, value}. */
json_t *exposition_json(const json_t *instances);
