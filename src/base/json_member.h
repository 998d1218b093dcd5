/*
 * Appends `,"name":value` to an object that is being written as text, which is several times
 * cheaper than building it first. The name needs no escaping. NULL appends nothing.
 */
#pragma once

#include "src/base/json.h"

void member_int(struct buf *out, const char *name, int64_t value);
void member_bool(struct buf *out, const char *name, bool value);
void member_str(struct buf *out, const char *name, const char *value);
void member_json(struct buf *out, const char *name, const json_t *value);
