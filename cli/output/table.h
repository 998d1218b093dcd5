/* A table that fits a width: it drops the columns that matter least, and cuts long text. */
#pragma once

#include "cli/output/terminal.h"

struct column {
    const char *title;
    bool right_aligned;
    bool optional;  /* left out while every cell is empty */
    bool is_note;   /* the last column: its text goes under its row if there is no room beside it */
    size_t cut_to;  /* when room is short it may get this narrow; 0 for never */
    int drop_order; /* when room is short, 1 goes first; 0 for never */
};

struct cell;

/* Set the first two members, and zero the rest. */
struct table {
    const struct column *columns;
    size_t column_count;
    struct cell *cells;
    size_t cell_count;
    size_t capacity;
    struct buf text;
};

/* Adds the next cell, row by row. NULL is empty. */
void table_add(struct table *table, const char *text, enum colour colour);
/* A `width` of 0 is no limit. */
void table_render(const struct table *table, size_t width, bool coloured, struct buf *out);
void table_free(struct table *table);
