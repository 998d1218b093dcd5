/* An instance's members as text: the same in the table, in `list -m` and in `describe`. */
#pragma once

#include "cli/output/table.h"
#include "src/base/json.h"

struct instance_field {
    struct column column;
    const char *member;
    /* Appends the value, and returns its colour. `value` may be NULL. */
    enum colour (*show)(struct buf *out, const json_t *value, const json_t *instance);
};

extern const struct instance_field instance_fields[];
extern const size_t instance_field_count;

/* A string as it is, a list with commas, anything else as JSON. NULL adds nothing. */
void add_value(struct buf *out, const json_t *value);
