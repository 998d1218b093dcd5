#include "cli/helpers/monit/graph.h"

#include "cli/output/format.h"
#include "cli/output/terminal.h"

#include <string.h>

#define GAP 2

static struct figure format_bytes(double bytes)
{
    return format_size((int64_t)bytes);
}

static struct figure format_ms(double ms)
{
    return format_duration((int64_t)ms);
}

static const struct {
    const char *title;
    struct figure (*format)(double value);
    double least_top; /* so that noise does not fill the graph */
    double headroom;
    enum colour colour;
} gauges[GAUGE_COUNT] = {
    [GAUGE_CPU] = {"cpu", format_percent, 10, 1, COLOUR_GREEN},
    [GAUGE_MEMORY] = {"memory", format_bytes, 1, 1.25, COLOUR_CYAN},
    [GAUGE_LAG] = {"loop lag", format_ms, 50, 1, COLOUR_YELLOW},
};

static void add_caption(const struct history *history, enum gauge gauge, size_t width,
                        struct buf *out)
{
    double now = history_at(history, 0);
    double peak = history_peak(history, width);
    AUTO_FREE char *current =
        xasprintf("%s %s", gauges[gauge].title, now < 0 ? "-" : gauges[gauge].format(now).text);
    AUTO_FREE char *highest = xasprintf(" peak %s", gauges[gauge].format(peak).text);
    size_t room = width - terminal_add_cut(out, current, width);
    terminal_start_colour(out, COLOUR_DIM);
    buf_printf(out, "%*s", (int)room, peak >= 0 && strlen(highest) <= room ? highest : "");
    terminal_end_colour(out, COLOUR_DIM);
}

static void add_bars(const struct history *history, enum gauge gauge, size_t width, int row,
                     int rows, bool has_unicode, struct buf *out)
{
    static const char *const blocks[GRAPH_LEVELS + 1] = {" ", "▁", "▂", "▃", "▄",
                                                         "▅", "▆", "▇", "█"};
    static const char plain[] = " __..::##";
    double top = history_peak(history, width) * gauges[gauge].headroom;
    if (top < gauges[gauge].least_top)
        top = gauges[gauge].least_top;
    terminal_start_colour(out, gauges[gauge].colour);
    for (size_t age = width; age-- > 0;) {
        int level = graph_level(history_at(history, age), top, row, rows);
        if (has_unicode)
            buf_add_str(out, blocks[level]);
        else
            buf_add_char(out, plain[level]);
    }
    terminal_end_colour(out, gauges[gauge].colour);
}

void graphs_render(const struct row *row, size_t width, int rows, bool has_unicode, struct buf *out)
{
    size_t gaps = (size_t)GAP * (GAUGE_COUNT - 1);
    size_t each = width > gaps ? (width - gaps) / GAUGE_COUNT : 0;
    for (int line = rows; line >= 0; line--) {
        for (enum gauge gauge = 0; gauge < GAUGE_COUNT; gauge++) {
            buf_printf(out, "%*s", gauge > 0 ? GAP : 0, "");
            if (line == rows)
                add_caption(&row->histories[gauge], gauge, each, out);
            else
                add_bars(&row->histories[gauge], gauge, each, line, rows, has_unicode, out);
        }
        buf_add_char(out, '\n');
    }
}
