#include "src/launch/shell_word.h"

#include <ctype.h>
#include <string.h>

/* The kernel's limit for one argument. It also bounds `A=$A$A` repeated. */
#define WORD_MAX ((size_t)128 * 1024)
#define LETTERS_AND_DIGITS "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789"

struct expansion {
    shell_lookup *lookup;
    const void *context;
    struct strlist *fields;
    struct buf field;
    size_t expanded;
    bool assignment;
    bool quoted;
    bool keep_empty; /* the field had quotes */
};

static size_t name_length(const char *text)
{
    return isdigit((unsigned char)*text) ? 0 : strspn(text, LETTERS_AND_DIGITS "_");
}

bool shell_is_assignment(const char *word)
{
    size_t length = name_length(word);
    return length > 0 && word[length] == '=';
}

static void end_field(struct expansion *expansion)
{
    if (expansion->field.length > 0 || expansion->keep_empty)
        strlist_add_owned(expansion->fields, buf_take(&expansion->field));
    expansion->keep_empty = false;
}

static bool add_value(struct expansion *expansion, const char *value, size_t length)
{
    expansion->expanded += length;
    if (expansion->expanded > WORD_MAX)
        return false;
    bool literal = expansion->quoted || expansion->assignment;
    for (size_t i = 0; i < length; i++) {
        if (!literal && strchr("*?[", value[i]))
            return false;
        if (!literal && strchr(" \t\n", value[i]))
            end_field(expansion);
        else
            buf_add_char(&expansion->field, value[i]);
    }
    return true;
}

/* Like the other readers, returns what follows, or NULL to give up. `at` is past the `$`. */
static const char *read_variable(struct expansion *expansion, const char *at)
{
    bool braces = *at == '{';
    at += braces;
    AUTO_FREE char *name = xstrndup(at, name_length(at));
    at += strlen(name);
    bool set = false;
    const char *value = *name ? expansion->lookup(expansion->context, name, &set) : NULL;
    if (!value)
        return NULL;
    size_t length = strlen(value);
    if (braces && (*at == '-' || (*at == ':' && at[1] == '-'))) {
        bool use_default = *at == ':' ? length == 0 : !set;
        const char *fallback = at + (*at == ':') + 1;
        at = fallback + strcspn(fallback, "}$`'\"\\~{");
        if (use_default) {
            value = fallback;
            length = at - fallback;
        }
    }
    if (braces && *at++ != '}')
        return NULL;
    return add_value(expansion, value, length) ? at : NULL;
}

static const char *read_tilde(struct expansion *expansion, const char *at)
{
    bool set = false;
    const char *home = expansion->lookup(expansion->context, "HOME", &set);
    if (!home || !set || (at[1] && at[1] != '/'))
        return NULL;
    buf_add_str(&expansion->field, home);
    return at + 1;
}

static const char *read_single_quotes(struct expansion *expansion, const char *at)
{
    const char *end = strchr(at + 1, '\'');
    if (!end)
        return NULL;
    buf_add(&expansion->field, at + 1, end - at - 1);
    expansion->keep_empty = true;
    return end + 1;
}

static const char *read_part(struct expansion *expansion, const char *word, const char *at)
{
    if (*at == '$')
        return read_variable(expansion, at + 1);
    if (*at == '`')
        return NULL;
    if (*at == '"') {
        expansion->quoted = !expansion->quoted;
        expansion->keep_empty = true;
        return at + 1;
    }
    if (*at == '\\' && at[1] && (!expansion->quoted || strchr("$`\"\\\n", at[1]))) {
        buf_add(&expansion->field, at + 1, at[1] != '\n');
        return at + 2;
    }
    if (!expansion->quoted) {
        if (*at == '\'')
            return read_single_quotes(expansion, at);
        if (*at == '~' && (at == word || (expansion->assignment && strchr("=:", at[-1]))))
            return read_tilde(expansion, at);
        if (strchr(expansion->assignment ? "(" : "(*?[{", *at))
            return NULL;
    }
    buf_add_char(&expansion->field, *at);
    return at + 1;
}

bool shell_expand(const char *word, bool assignment, shell_lookup *lookup, const void *context,
                  struct strlist *fields)
{
    struct expansion expansion = {
        .lookup = lookup, .context = context, .fields = fields, .assignment = assignment};
    const char *at = word;
    while (at && *at)
        at = read_part(&expansion, word, at);
    if (at)
        end_field(&expansion);
    buf_free(&expansion.field);
    return at && !expansion.quoted;
}

void shell_quote(struct buf *out, const char *text)
{
    if (*text && !text[strspn(text, LETTERS_AND_DIGITS "_-+./:,@")]) {
        buf_add_str(out, text);
        return;
    }
    buf_add_char(out, '\'');
    for (; *text; text++) {
        if (*text == '\'')
            buf_add_str(out, "'\\''");
        else
            buf_add_char(out, *text);
    }
    buf_add_char(out, '\'');
}
