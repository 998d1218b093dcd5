#include "cli/system/unit.h"

#include "src/base/text.h"

#include <string.h>

static const char plain_bytes[] =
    "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_.-";

static bool is_special(unsigned char c)
{
    return c < ' ' || c == 0x7f || c == '"' || c == '\'' || c == '\\';
}

/* One word, as systemd.syntax(7) has it. Each byte in `doubled` would start an expansion. */
static void add_quoted(struct buf *out, const char *text, const char *doubled)
{
    buf_add_char(out, '"');
    for (; *text; text++) {
        if (is_special(*text))
            buf_printf(out, "\\x%02x", (unsigned char)*text);
        else
            buf_add_char(out, *text);
        if (strchr(doubled, *text))
            buf_add_char(out, *text);
    }
    buf_add_char(out, '"');
}

static bool check_path(const char *path, bool is_program, struct error *error)
{
    for (const char *at = path; *at;) {
        size_t length = text_utf8_length(at, strlen(at));
        if (length == 0)
            return fail(error, "systemd takes only paths in UTF-8, and %s is not", path);
        if (is_program && is_special(*at))
            return fail(error,
                        "systemd runs no program with a quote, backslash or control character in "
                        "its path, as in %s",
                        path);
        at += length;
    }
    return true;
}

static void add_user(struct buf *out, const struct unit *unit)
{
    /* User= knows no quoting, and reads a leading digit as a number. */
    const char *name = unit->user;
    if (strspn(name, plain_bytes) == strlen(name) && !strchr("0123456789.-", *name))
        buf_add_str(out, name);
    else
        buf_printf(out, "%u", unit->uid);
}

static void add_home(struct buf *out, const struct unit *unit)
{
    AUTO_FREE char *assignment = xasprintf("PM_HOME=%s", unit->home);
    add_quoted(out, assignment, "%");
}

static void add_start(struct buf *out, const struct unit *unit)
{
    add_quoted(out, unit->pmd, "%");
    buf_add_str(out, " --service");
    if (unit->apps_folder) {
        buf_add_str(out, " --apps-dir ");
        add_quoted(out, unit->apps_folder, "%$");
    }
}

static void add_reload(struct buf *out, const struct unit *unit)
{
    add_quoted(out, unit->pm, "%");
    buf_add_str(out, " update");
}

static const struct {
    const char *key;
    void (*add_value)(struct buf *out, const struct unit *unit);
} replaced_settings[] = {
    {"User=", add_user},
    {"Environment=", add_home},
    {"ExecStart=", add_start},
    {"ExecReload=", add_reload},
};

static void add_line(struct buf *out, const char *line, size_t length, const struct unit *unit)
{
    for (size_t i = 0; i < COUNT_OF(replaced_settings); i++) {
        if (text_starts_with(line, replaced_settings[i].key)) {
            buf_add_str(out, replaced_settings[i].key);
            replaced_settings[i].add_value(out, unit);
            return;
        }
    }
    buf_add(out, line, length);
}

bool unit_render(struct buf *out, const char *template, const struct unit *unit,
                 struct error *error)
{
    if (!check_path(unit->home, false, error) || !check_path(unit->pmd, true, error))
        return false;
    buf_add_str(out, UNIT_MARK);
    while (*template) {
        size_t length = strcspn(template, "\n");
        add_line(out, template, length, unit);
        buf_add_char(out, '\n');
        template += length + (template[length] == '\n');
    }
    return true;
}

char *unit_file_name(const char *name)
{
    struct buf out = {0};
    size_t length = strlen(name) - (text_ends_with(name, ".service") ? strlen(".service") : 0);
    for (size_t i = 0; i < length; i++) {
        if (strchr(plain_bytes, name[i]))
            buf_add_char(&out, name[i]);
        else
            buf_printf(&out, "\\x%02x", (unsigned char)name[i]);
    }
    buf_add_str(&out, ".service");
    return buf_take(&out);
}
