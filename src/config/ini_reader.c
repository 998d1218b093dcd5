#include "src/config/ini_reader.h"

#include "src/config/config_text.h"

#include <ctype.h>
#include <ini.h>
#include <string.h>

#define ERRORS_MAX 100

struct reader {
    const char *label;
    const char *rest;
    int line;
    bool awaiting_entry; /* inih was handed a line, and has not reported it */
    enum {
        BEFORE_SECTIONS,
        IN_SECTION,
        IN_REFUSED_SECTION
    } place;
    const struct ini_visitor *visitor;
    void *data;
    struct strlist *errors;
    size_t error_count;
};

const char *ini_comment(const char *value)
{
    for (const char *at = value; *at; at++) {
        const char *close = *at == '"' || *at == '\'' ? strchr(at + 1, *at) : NULL;
        if (close)
            at = close;
        else if ((*at == ';' || *at == '#') && (at == value || isblank((unsigned char)at[-1])))
            return at;
    }
    return NULL;
}

static char *trimmed(const char *start, const char *end)
{
    while (start < end && isblank((unsigned char)*start))
        start++;
    while (end > start && isblank((unsigned char)end[-1]))
        end--;
    return xstrndup(start, end - start);
}

char *ini_without_comment(const char *value)
{
    const char *comment = ini_comment(value);
    return trimmed(value, comment ? comment : value + strlen(value));
}

bool ini_unquote(char *value)
{
    size_t length = strlen(value);
    if ((*value != '"' && *value != '\'') || strchr(value + 1, *value) != value + length - 1)
        return false;
    memmove(value, value + 1, length - 2);
    value[length - 2] = '\0';
    return true;
}

static void refuse(struct reader *reader, const char *cause)
{
    strlist_add_owned(reader->errors, xasprintf("%s:%d: %s", reader->label, reader->line, cause));
    reader->error_count++;
}

/* inih would cut the name at 49 bytes, and say nothing of a section with no keys. */
static void read_section(struct reader *reader, const char *heading)
{
    const char *close = heading;
    while ((close = strchr(close + 1, ']')) && !strchr(";#", close[1 + strspn(close + 1, " \t")]))
        continue;
    struct error error;
    AUTO_FREE char *name = close ? trimmed(heading + 1, close) : NULL;
    bool ok = name ? reader->visitor->section(reader->data, name, reader->line, &error)
                   : fail(&error, "expected ] at the end of the section's heading");
    if (!ok)
        refuse(reader, error.text);
    reader->place = ok ? IN_SECTION : IN_REFUSED_SECTION;
}

static char *next_line(char *line, int size UNUSED, void *data)
{
    struct reader *reader = data;
    if (reader->awaiting_entry)
        refuse(reader, "expected KEY = VALUE, a [section] or a comment");
    reader->awaiting_entry = false;
    if (!*reader->rest || reader->error_count >= ERRORS_MAX)
        return NULL;
    const char *start = reader->rest + strspn(reader->rest, " \t\f\v");
    size_t length = strcspn(start, "\n");
    memcpy(line, start, length);
    line[length] = '\0';
    reader->rest = start + length + (start[length] == '\n');
    reader->line++;
    if (*line == '[') {
        read_section(reader, line);
        *line = '\0';
    }
    reader->awaiting_entry = !strchr(";#", *line);
    return line;
}

/* Text copied from a web page has them, and they look like the spaces that separate things. */
static bool has_no_break_space(const char *key, const char *value)
{
    const char *found = strstr(value, NO_BREAK_SPACE), *comment = ini_comment(value);
    return strstr(key, NO_BREAK_SPACE) ||
           (found && !strchr("\"'[", *value) && (!comment || found < comment));
}

static int on_entry(void *data, const char *section UNUSED, const char *key, const char *value)
{
    struct reader *reader = data;
    struct error error;
    reader->awaiting_entry = false;
    if (reader->place == BEFORE_SECTIONS) {
        refuse(reader, "a key before the first [section]");
        reader->place = IN_REFUSED_SECTION;
    } else if (has_no_break_space(key, value)) {
        refuse(reader, "a no-break space; type a plain one, or put the value in quotes");
    } else if (reader->place == IN_SECTION &&
               !reader->visitor->entry(reader->data, key, value, reader->line, &error)) {
        refuse(reader, error.text);
    }
    return 1;
}

bool ini_read(const char *label, const char *text, const struct ini_visitor *visitor, void *data,
              struct strlist *errors)
{
    /* A buffer that holds any line, and values passed on as they stand. */
    ini_use_stack = false;
    ini_max_line = ini_initial_alloc = (int)strlen(text) + 3;
    ini_allow_multiline = false;
    ini_allow_inline_comments = false;
    struct reader reader = {
        .label = label, .rest = text, .visitor = visitor, .data = data, .errors = errors};
    ini_parse_stream(next_line, &reader, on_entry, &reader);
    return reader.error_count == 0;
}
