/* Failures travel upward as a sentence for the user; only the top layer prints it. */
#pragma once

#include "src/base/alloc.h"

#include <stdbool.h>

struct error {
    char text[1024];
};

/* Sets the text, which may quote the text it replaces. Returns false, for `return fail(...)`. */
bool fail(struct error *error, const char *format, ...) PRINTF_LIKE(2, 3);
