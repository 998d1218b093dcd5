#pragma once

#include "cli/helpers/monit/roster.h"

/* Adds a caption line and `rows` lines of bars: the row's three histories side by side. */
void graphs_render(const struct row *row, size_t width, int rows, bool has_unicode,
                   struct buf *out);
