/* Putting text on a terminal: its width, its colours, and users' text made harmless. */
#pragma once

#include "src/base/buf.h"

#include <stdbool.h>

enum colour {
    COLOUR_NONE,
    COLOUR_BOLD,
    COLOUR_DIM,
    COLOUR_RED,
    COLOUR_GREEN,
    COLOUR_YELLOW,
    COLOUR_CYAN,
};

/* A terminal that knows escape codes. */
bool terminal_is_capable(int fd);
/* The same, unless NO_COLOR is set or colour was refused. */
bool terminal_wants_colour(int fd);
void terminal_refuse_colour(void);
/* 0 if it is not a terminal. */
size_t terminal_columns(int fd);

/*
 * Appends the bytes with control characters and invalid UTF-8 spelled out, as \n or \x1b. Returns
 * the columns that this takes.
 */
size_t terminal_add_text(struct buf *out, const char *bytes, size_t size);
size_t terminal_add_str(struct buf *out, const char *text);
/* The same, cut short with ".." if it would take more than `columns`. */
size_t terminal_add_cut(struct buf *out, const char *text, size_t columns);

/* With COLOUR_NONE neither adds anything. */
void terminal_start_colour(struct buf *out, enum colour colour);
void terminal_end_colour(struct buf *out, enum colour colour);
