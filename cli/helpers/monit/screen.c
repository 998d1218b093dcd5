#include "cli/helpers/monit/screen.h"

#include "cli/helpers/monit/graph.h"
#include "cli/helpers/monit/styled.h"
#include "cli/output/format.h"
#include "cli/view/instance.h"
#include "cli/view/instance_table.h"
#include "src/base/text.h"

#include <curses.h>
#include <langinfo.h>
#include <locale.h>
#include <stdlib.h>
#include <string.h>

#define BOLD(text) "\033[1m" text "\033[0m"
#define DIM(text) "\033[2m" text "\033[0m"
#define RED(text) "\033[31m" text "\033[0m"
#define KEY(key, meaning) BOLD(key) " " meaning "  "
/* The selection's mark, which also shows where there is no reverse video. */
#define MARGIN 1

static SCREEN *terminal;
static bool has_colour;
static size_t first_shown; /* how far the table is scrolled */

/* Heights in lines, not counting headings. A part of height 0 is left out. */
struct layout {
    int table;
    int graphs;
    int log;
};

bool screen_open(bool coloured, struct error *error)
{
    setlocale(LC_CTYPE, "");
    terminal = newterm(NULL, stdout, stdin);
    if (!terminal)
        return fail(error, "this terminal's type is unknown; try TERM=xterm-256color");
    cbreak();
    noecho();
    curs_set(0);
    keypad(stdscr, true);
    nodelay(stdscr, true);
    set_escdelay(50);
    has_colour = coloured && start_color() == OK && use_default_colors() == OK;
    for (short colour = 0; has_colour && colour <= COLOR_WHITE; colour++)
        init_pair((short)(colour + 1), colour, -1);
    return true;
}

void screen_close(void)
{
    endwin();
    delscreen(terminal);
}

static void paint_run(void *window, struct style style, const char *text)
{
    wattr_set((WINDOW *)window, (style.bold ? A_BOLD : 0) | (style.dim ? A_DIM : 0),
              (short)(has_colour ? style.colour : 0), NULL);
    waddstr(window, text);
}

/* Each line gets a window of its own, which cuts it off. Returns the next free line. */
static int paint_lines(int y, int x, const char *text)
{
    for (size_t length; *text; text += length + (text[length] == '\n'), y++) {
        length = strcspn(text, "\n");
        WINDOW *line = derwin(stdscr, 1, COLS - x, y, x);
        if (line) {
            styled_split(text, length, paint_run, line);
            delwin(line);
        }
    }
    return y;
}

static int paint_heading(int y, const char *text)
{
    mvhline(y, 0, ACS_HLINE | A_DIM, COLS);
    return paint_lines(y, MARGIN, text);
}

static struct layout lay_out(const struct dashboard *dashboard)
{
    int room = LINES - 3; /* less the summary, the titles and the keys */
    struct layout layout = {.graphs = LINES >= 36 ? 5 : LINES >= 22 ? 3 : LINES >= 16};
    room -= layout.graphs ? layout.graphs + 2 : 0;
    int most = room >= 6 ? room / 2 : room;
    layout.table = (int)dashboard->roster.count < most ? (int)dashboard->roster.count : most;
    layout.log = room - layout.table > 1 ? room - layout.table - 1 : 0;
    return layout;
}

long screen_page_size(const struct dashboard *dashboard)
{
    return lay_out(dashboard).table;
}

static void draw_summary(const struct dashboard *dashboard)
{
    const struct roster *roster = &dashboard->roster;
    size_t online = 0;
    double cpu = 0;
    int64_t memory = 0;
    for (size_t i = 0; i < roster->count; i++) {
        const json_t *instance = roster->rows[i]->instance;
        online += text_equal(json_get_str(instance, "status"), "online");
        cpu += json_number_value(json_object_get(instance, "cpu"));
        memory += json_get_int(instance, "memory", 0);
    }
    AUTO_BUF struct buf text = {0};
    buf_add_str(&text, BOLD("pm") "  ");
    if (dashboard->trouble) {
        terminal_start_colour(&text, COLOUR_RED);
        terminal_add_str(&text, dashboard->trouble);
    } else {
        buf_printf(&text, "%zu of %zu online  cpu %s  memory %s", online, roster->count,
                   format_percent(cpu).text, format_size(memory).text);
    }
    if (roster->filter.length > 0) {
        buf_add_str(&text, "  filter ");
        terminal_add_str(&text, roster->filter.data);
    }
    if ((long)roster->shown_count > screen_page_size(dashboard))
        buf_printf(&text, DIM("  row %zu of %zu"), roster->position + 1, roster->shown_count);
    paint_lines(0, MARGIN, text.data);
}

static void scroll_to_selection(const struct roster *roster, size_t height)
{
    if (first_shown + height > roster->shown_count)
        first_shown = roster->shown_count > height ? roster->shown_count - height : 0;
    if (roster->position < first_shown)
        first_shown = roster->position;
    if (roster->position >= first_shown + height)
        first_shown = roster->position + 1 - height;
}

static void draw_table(const struct roster *roster, int y, size_t height)
{
    scroll_to_selection(roster, height);
    json_auto_t *visible = json_array();
    for (size_t i = first_shown; i < roster->shown_count && i < first_shown + height; i++)
        json_array_append(visible, (json_t *)roster->shown[i]->instance);
    AUTO_BUF struct buf text = {0};
    instance_table_render_rows(visible, COLS - MARGIN, &text);
    paint_lines(y, MARGIN, text.data);
    int selected = y + 1 + (int)(roster->position - first_shown);
    mvaddch(selected, 0, '>');
    mvchgat(selected, 0, -1, A_REVERSE, 0, NULL);
}

static int draw_graphs(const struct row *row, int y, int height)
{
    AUTO_BUF struct buf note = {0};
    const struct instance_field *note_field = &instance_fields[instance_field_count - 1];
    note_field->show(&note, json_object_get(row->instance, note_field->member), row->instance);

    AUTO_BUF struct buf text = {0};
    buf_add_str(&text, " \033[1m");
    terminal_add_str(&text, json_get_str(row->instance, "name"));
    buf_printf(&text, "\033[0m id %s%s", format_int(row->id).text, note.length > 0 ? ": " : "");
    terminal_add_str(&text, note.data);
    buf_add_char(&text, ' ');
    y = paint_heading(y, text.data);

    buf_clear(&text);
    bool has_unicode = text_equal(nl_langinfo(CODESET), "UTF-8");
    graphs_render(row, COLS > MARGIN ? COLS - MARGIN : 0, height, has_unicode, &text);
    return paint_lines(y, MARGIN, text.data);
}

/* The window wraps long lines and scrolls, so the newest are what stays. */
static void draw_log(const struct log_pane *log, int y, int height)
{
    y = paint_heading(y, " " BOLD("log") " ");
    WINDOW *window = derwin(stdscr, height, COLS - MARGIN, y, MARGIN);
    if (!window)
        return;
    scrollok(window, true);
    size_t count = log_pane_count(log);
    size_t first = count > (size_t)height ? count - height : 0;
    for (size_t i = first; i < count; i++) {
        const struct log_entry *entry = log_pane_at(log, i);
        if (i > first && getcurx(window) > 0)
            waddch(window, '\n');
        AUTO_FREE char *prefix = xasprintf(entry->is_error ? RED("%s ! ") : DIM("%s | "),
                                           entry->id >= 0 ? format_int(entry->id).text : "*");
        styled_split(prefix, strlen(prefix), paint_run, window);
        styled_split(buf_str(&entry->text), entry->text.length, paint_run, window);
    }
    delwin(window);
}

static void draw_footer(const struct dashboard *dashboard)
{
    AUTO_BUF struct buf text = {0};
    if (dashboard->is_filtering) {
        buf_add_str(&text, BOLD("filter: "));
        terminal_add_str(&text, dashboard->roster.filter.data);
        buf_add_str(&text, "_  " DIM("Enter keeps it, Esc clears it"));
    } else if (dashboard->message.length > 0) {
        terminal_start_colour(&text, dashboard->is_failure ? COLOUR_RED : COLOUR_BOLD);
        terminal_add_str(&text, dashboard->message.data);
    } else {
        buf_add_str(&text, KEY("j/k", "select") KEY("r", "restart") KEY("l", "reload"));
        buf_add_str(&text, KEY("s", "stop") KEY("/", "filter") KEY("q", "quit"));
    }
    paint_lines(LINES - 1, MARGIN, text.data);
}

void screen_draw(const struct dashboard *dashboard)
{
    erase();
    draw_summary(dashboard);
    struct layout layout = lay_out(dashboard);
    const struct row *selected = roster_selected(&dashboard->roster);
    if (!selected && dashboard->roster.list) {
        paint_lines(2, MARGIN, dashboard->roster.count ? "Nothing matches." : "There are no apps.");
    } else if (selected && layout.table > 0 && COLS > MARGIN) {
        draw_table(&dashboard->roster, 1, layout.table);
        int y = 2 + layout.table;
        if (layout.graphs)
            y = draw_graphs(selected, y, layout.graphs);
        if (layout.log)
            draw_log(&dashboard->log, y, layout.log);
    }
    draw_footer(dashboard);
    refresh();
}
