/* An array of instances, as `list` shows it. */
#pragma once

#include "src/base/json.h"

/* A `width` of 0 is no limit. */
void instance_table_render(const json_t *instances, size_t width, bool coloured, struct buf *out);
/* In colour, and without the notes, so that each instance takes one line. */
void instance_table_render_rows(const json_t *instances, size_t width, struct buf *out);
/* To stdout, fitted to it. */
void instance_table_print(const json_t *instances);
/* One "title : value" line a field, and a blank line between instances. */
void instance_blocks_render(const json_t *instances, struct buf *out);

/* `order` is FIELD, FIELD:asc or FIELD:desc. With no `instances` it is only checked. */
bool instances_sort(json_t *instances, const char *order, struct error *error);
