/* Splits a line that holds escape codes into runs of harmless text. Only colours are kept. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

struct style {
    int colour; /* 0 for the default, else 1 plus the ANSI number */
    bool bold;
    bool dim;
};

typedef void styled_run_fn(void *data, struct style style, const char *text);

void styled_split(const char *line, size_t size, styled_run_fn *take, void *data);
