/* Local time in the day.js tokens that PM2's log_date_format takes. */
#pragma once

#include "src/base/buf.h"

#include <stdint.h>

#define DATE_FORMAT_SECONDS "YYYY-MM-DDTHH:mm:ss"

/* Appends the time, given in ms since the epoch. What is not a token stands for itself. */
void date_format(struct buf *out, const char *format, int64_t wall_ms);
/* Appends it in UTC, like 2027-01-02T08:00:00.000Z. */
void date_format_iso(struct buf *out, int64_t wall_ms);
