/* The numbers and flags that the journal holds, in tables that serve writing and reading alike. */
#pragma once

#include "daemon/decisions/role.h"
#include "src/base/json.h"

struct field {
    const char *name; /* NULL ends a table */
    size_t offset;
    size_t size;
    const char *const *words; /* for an enum: the names of its values, up to a NULL */
};

extern const struct field supervisor_fields[], app_fields[], instance_fields[], process_fields[],
    orphan_log_fields[];

void fields_write(struct buf *out, const struct field *fields, const void *object);
void fields_read(const json_t *record, const struct field *fields, void *object);
/* ROLE_COUNT for a name that is unknown. */
enum role fields_read_role(const json_t *record);
