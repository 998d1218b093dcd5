#include "src/launch/shell_line.h"

#include "src/base/text.h"
#include "src/launch/shell_word.h"

#include <stdlib.h>
#include <string.h>

#define NESTING_MAX 32

static const char *const keywords[] = {"if", "for", "while", "until",    "case",   "select", "{",
                                       "!",  "[[",  "time",  "function", "coproc", NULL};

struct splitter {
    struct shell_line *line;
    const char *text;
    size_t capacity;
    enum shell_joint joint;
    bool in_command;
};

/* What closes the quote or bracket that opens at `at`, inside one that `outer` closes; or 0. */
static char closer_of(const char *at, bool after_dollar, char outer)
{
    if (*at == '`' || *at == '"')
        return *at;
    if (*at == '{' && after_dollar)
        return '}';
    if (*at == '(' && (after_dollar || outer != '"'))
        return ')';
    return *at == '\'' && outer != '"' ? '\'' : '\0';
}

/* NULL if a quote or a bracket stays open. */
static const char *word_end(const char *start)
{
    char closers[NESTING_MAX + 1] = {0};
    size_t depth = 0;
    const char *at = start;
    for (; *at && (depth > 0 || !strchr(" \t\n;&|<>)", *at)); at++) {
        char closer = closer_of(at, at > start && at[-1] == '$', closers[depth]);
        if (*at == closers[depth]) {
            depth--;
        } else if (closers[depth] == '\'') {
            continue;
        } else if (*at == '\\' && at[1]) {
            at++;
        } else if (closer) {
            if (depth == NESTING_MAX)
                return NULL;
            closers[++depth] = closer;
        }
    }
    return depth == 0 ? at : NULL;
}

static struct shell_command *current_command(struct splitter *splitter)
{
    struct shell_line *line = splitter->line;
    if (!splitter->in_command) {
        if (line->count == splitter->capacity) {
            splitter->capacity = 2 * splitter->capacity + 2;
            line->commands =
                xreallocarray(line->commands, splitter->capacity, sizeof *line->commands);
        }
        line->commands[line->count++] = (struct shell_command){.joint = splitter->joint};
        splitter->in_command = true;
    }
    return &line->commands[line->count - 1];
}

static struct shell_command *add_word(struct splitter *splitter, const char *start, const char *end)
{
    struct shell_command *command = current_command(splitter);
    char *word = xstrndup(start, end - start);
    if (command->words.count == command->assignments) {
        command->name_at = start - splitter->text;
        if (shell_is_assignment(word))
            command->assignments++;
        else if (text_among(word, keywords) || (*word != '(' && text_ends_with(word, "()")))
            splitter->line->compound = true;
    }
    strlist_add_owned(&command->words, word);
    command->end = end - splitter->text;
    return command;
}

static const char *read_redirection(struct splitter *splitter, const char *at)
{
    if (text_starts_with(at, "<<"))
        return NULL;
    const char *end = at + (*at == '&');
    end += strspn(end, "<>");
    end += *end == '&' || *end == '|';
    add_word(splitter, at, end)->redirected = true;
    return end;
}

static const char *read_joint(struct splitter *splitter, const char *at)
{
    if (!splitter->in_command)
        return *at == '\n' ? at + 1 : NULL;
    splitter->in_command = false;
    if (*at == ';' || *at == '\n') {
        splitter->joint = SHELL_THEN;
    } else if (at[1] == *at) {
        splitter->joint = *at++ == '&' ? SHELL_AND : SHELL_OR;
    } else {
        splitter->joint = *at == '&' ? SHELL_BACKGROUND : SHELL_PIPE;
        splitter->line->background |= *at == '&';
    }
    return at + 1;
}

/* Returns what follows the token, or NULL if it is beyond us. */
static const char *read_token(struct splitter *splitter, const char *at)
{
    if (*at == ' ' || *at == '\t')
        return at + 1;
    if (text_starts_with(at, "\\\n"))
        return at + 2;
    if (*at == '#')
        return strchrnul(at, '\n');
    if (*at == '<' || *at == '>' || text_starts_with(at, "&>"))
        return read_redirection(splitter, at);
    if (strchr(";&|\n", *at))
        return read_joint(splitter, at);
    const char *end = word_end(at);
    if (!end || end == at)
        return NULL;
    add_word(splitter, at, end);
    return end;
}

void shell_line_split(struct shell_line *line, const char *text)
{
    *line = (struct shell_line){0};
    struct splitter splitter = {.line = line, .text = text};
    const char *at = text;
    while (at && *at)
        at = read_token(&splitter, at);
    bool dangling =
        !splitter.in_command && splitter.joint != SHELL_THEN && splitter.joint != SHELL_BACKGROUND;
    line->compound |= !at || dangling || line->count == 0;
}

void shell_line_free(struct shell_line *line)
{
    for (size_t i = 0; i < line->count; i++)
        strlist_free(&line->commands[i].words);
    free(line->commands);
    *line = (struct shell_line){0};
}

const char *shell_command_name(const struct shell_command *command)
{
    return command->words.items[command->assignments];
}
