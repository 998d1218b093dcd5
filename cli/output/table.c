#include "cli/output/table.h"

#include <stdlib.h>
#include <string.h>

#define GAP 2
#define NOTE_INDENT 4

struct cell {
    size_t start; /* in the table's text, where it is already harmless */
    size_t length;
    size_t width;
    enum colour colour;
};

struct layout {
    const struct table *table;
    size_t *widths; /* 0 for a column that is not shown */
    size_t width;
    bool coloured;
};

void table_add(struct table *table, const char *text, enum colour colour)
{
    if (table->cell_count == table->capacity) {
        table->capacity = table->capacity ? table->capacity * 2 : 256;
        table->cells = xreallocarray(table->cells, table->capacity, sizeof *table->cells);
    }
    struct cell *cell = &table->cells[table->cell_count++];
    *cell = (struct cell){.start = table->text.length, .colour = colour};
    cell->width = terminal_add_str(&table->text, text);
    cell->length = table->text.length - cell->start;
}

void table_free(struct table *table)
{
    free(table->cells);
    buf_free(&table->text);
}

static size_t natural_width(const struct table *table, size_t column)
{
    size_t width = 0, title = strlen(table->columns[column].title);
    for (size_t i = column; i < table->cell_count; i += table->column_count)
        if (table->cells[i].width > width)
            width = table->cells[i].width;
    if (width == 0 && table->columns[column].optional)
        return 0;
    return width > title ? width : title;
}

/* How much too wide the table is; with `cut`, were every column cut as far as it may be. */
static size_t excess(const struct layout *layout, bool cut)
{
    size_t total = 0;
    for (size_t i = 0; i < layout->table->column_count; i++) {
        size_t width = layout->widths[i], least = layout->table->columns[i].cut_to;
        if (width > 0)
            total += (total ? GAP : 0) + (cut && least && least < width ? least : width);
    }
    return layout->width && total > layout->width ? total - layout->width : 0;
}

/* Takes one place from the column that has the most to spare. False if none has any. */
static bool narrow(struct layout *layout)
{
    size_t *widest = NULL, most = 0;
    for (size_t i = 0; i < layout->table->column_count; i++) {
        size_t least = layout->table->columns[i].cut_to;
        if (least && layout->widths[i] > least + most) {
            widest = &layout->widths[i];
            most = *widest - least;
        }
    }
    if (widest)
        --*widest;
    return widest != NULL;
}

static void restore_if_room(struct layout *layout, size_t column)
{
    layout->widths[column] = natural_width(layout->table, column);
    if (excess(layout, true))
        layout->widths[column] = 0;
}

static void fit(struct layout *layout)
{
    const struct table *table = layout->table;
    size_t count = table->column_count;
    for (size_t i = 0; i < count; i++)
        layout->widths[i] = natural_width(table, i);
    if (excess(layout, false) && table->columns[count - 1].is_note)
        layout->widths[count - 1] = 0;
    /* Take every column that may go away, then bring back those that fit, the weightiest first. */
    for (size_t i = 0; i < count; i++)
        if (table->columns[i].drop_order > 0)
            layout->widths[i] = 0;
    for (int order = (int)count; order > 0; order--)
        for (size_t i = 0; i < count; i++)
            if (table->columns[i].drop_order == order)
                restore_if_room(layout, i);
    while (excess(layout, false) && narrow(layout))
        continue;
}

static void add_spaces(struct buf *out, size_t count)
{
    memset(buf_reserve(out, count), ' ', count);
    buf_commit(out, count);
}

/* Returns the width that it took, which is at most `room`. */
static size_t add_cell(const struct layout *layout, const char *text, const struct cell *cell,
                       size_t room, struct buf *out)
{
    enum colour colour = layout->coloured ? cell->colour : COLOUR_NONE;
    size_t width = cell->width;
    terminal_start_colour(out, colour);
    if (width <= room) {
        buf_add(out, text + cell->start, cell->length);
    } else {
        AUTO_FREE char *whole = xstrndup(text + cell->start, cell->length);
        width = terminal_add_cut(out, whole, room);
    }
    terminal_end_colour(out, colour);
    return width;
}

static void add_row(const struct layout *layout, const char *text, const struct cell *cells,
                    struct buf *out)
{
    /* Spaces are owed until some text follows them, so that no line ends in any. */
    size_t owed = 0;
    for (size_t i = 0; i < layout->table->column_count; i++) {
        size_t room = layout->widths[i];
        if (room == 0)
            continue;
        if (layout->table->columns[i].right_aligned && cells[i].width < room) {
            owed += room - cells[i].width;
            room = cells[i].width;
        }
        if (cells[i].length > 0) {
            add_spaces(out, owed);
            owed = 0;
            room -= add_cell(layout, text, &cells[i], room, out);
        }
        owed += room + GAP;
    }
    buf_add_char(out, '\n');
}

static void add_titles(const struct layout *layout, struct buf *out)
{
    struct table titles = {0};
    for (size_t i = 0; i < layout->table->column_count; i++)
        table_add(&titles, layout->table->columns[i].title, COLOUR_BOLD);
    add_row(layout, titles.text.data, titles.cells, out);
    table_free(&titles);
}

void table_render(const struct table *table, size_t width, bool coloured, struct buf *out)
{
    size_t count = table->column_count, last = count - 1;
    AUTO_FREE size_t *widths = xcalloc(count, sizeof *widths);
    struct layout layout = {table, widths, width, coloured};
    fit(&layout);
    bool notes_below = table->columns[last].is_note && widths[last] == 0 && width > NOTE_INDENT;
    add_titles(&layout, out);
    for (size_t first = 0; first < table->cell_count; first += count) {
        const struct cell *row = &table->cells[first];
        add_row(&layout, table->text.data, row, out);
        if (notes_below && row[last].length > 0) {
            add_spaces(out, NOTE_INDENT);
            add_cell(&layout, table->text.data, &row[last], width - NOTE_INDENT, out);
            buf_add_char(out, '\n');
        }
    }
}
