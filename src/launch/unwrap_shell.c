/* The step through a shell line: its last command goes on, and the rest becomes setup. */
#include "src/launch/unwrap.h"

#include "src/base/text.h"
#include "src/launch/shell_line.h"
#include "src/launch/shell_word.h"
#include "src/launch/tools.h"

#include <string.h>

/* More than this could not be executed. */
#define EXPANDED_MAX ((size_t)2 * 1024 * 1024)

/* What these do to the shell would not reach a server that is started apart from it. */
static const char *const shell_changers[] = {
    "cd",   "export", ".",     "source", "eval", "unset", "ulimit",  "umask",    "trap",
    "exec", "nvm",    "pushd", "popd",   "read", "alias", "declare", "readonly", NULL};

static bool expand(struct unwrap *unwrap, const char *word, bool assignment, struct strlist *fields)
{
    size_t first = fields->count;
    if (!cmdline_expand(&unwrap->cmdline, word, assignment, fields))
        return fail(
            &unwrap->obstacle,
            "only a shell, in each instance, can work out %.200s; pass it in `env` or `args`",
            word);
    for (size_t i = first; i < fields->count; i++)
        unwrap->expanded += strlen(fields->items[i]) + 1;
    return unwrap->expanded <= EXPANDED_MAX ||
           fail(&unwrap->obstacle, "its words and variables come to more than 2 MiB");
}

static bool assign(struct unwrap *unwrap, const char *word)
{
    AUTO_STRLIST struct strlist fields = {0};
    if (!expand(unwrap, word, true, &fields))
        return false;
    cmdline_assign(&unwrap->cmdline, fields.items[0]);
    return true;
}

static bool change_shell(struct unwrap *unwrap, const struct shell_command *command,
                         const char *rest)
{
    char **words = command->words.items;
    if (command->words.count == 1 && command->assignments == 1 && !strchr(rest, '$')) {
        /* In `A=1 && node app.js`, the server gets A only if it was exported already. */
        AUTO_FREE char *name = xstrndup(words[0], strcspn(words[0], "="));
        return !cmdline_get(&unwrap->cmdline, name) || assign(unwrap, words[0]);
    }
    if (text_equal(words[0], "cd") && command->words.count == 2 && *words[1] != '-') {
        AUTO_STRLIST struct strlist fields = {0};
        if (!expand(unwrap, words[1], false, &fields))
            return false;
        if (fields.count == 1) {
            cmdline_enter(&unwrap->cmdline, fields.items[0]);
            return true;
        }
    } else if (text_equal(words[0], "export")) {
        while (*++words && shell_is_assignment(*words))
            if (!assign(unwrap, *words))
                return false;
        if (!*words)
            return true;
    }
    return fail(&unwrap->obstacle,
                "`%s` changes the shell that the server would run in; use `env`, `env_file`, "
                "`cwd` or `rlimits` for that",
                command->words.items[0]);
}

static bool is_sequence(enum shell_joint joint)
{
    return joint == SHELL_THEN || joint == SHELL_AND;
}

/* Everything before the last command. */
static bool pass_earlier_commands(struct unwrap *unwrap, const struct shell_line *line,
                                  const char *shell, const char *text)
{
    size_t last = line->count - 1;
    if (last == 0)
        return true;
    /* The setup repeats each `cd` and `export`, so it starts from the state before them. */
    struct unwrap before = {.setup = unwrap->setup};
    cmdline_copy(&before.cmdline, &unwrap->cmdline);
    bool passed = true;
    bool has_work = false;
    for (size_t i = 0; i < last && passed; i++) {
        const struct shell_command *command = &line->commands[i];
        const char *name = shell_command_name(command);
        if (name && !text_among(name, shell_changers))
            has_work = true;
        else if (is_sequence(command->joint) && is_sequence(command[1].joint))
            passed = change_shell(unwrap, command, text + command->name_at);
        else
            passed = fail(&unwrap->obstacle, "`%s` may or may not run before the server",
                          command->words.items[0]);
    }
    if (has_work) {
        AUTO_FREE char *setup = xasprintf("%.*s%s", (int)line->commands[last - 1].end, text,
                                          line->commands[last].joint == SHELL_AND ? "" : "; true");
        unwrap_add_setup(&before, shell, setup);
        unwrap->setup = before.setup;
    }
    cmdline_free(&before.cmdline);
    return passed;
}

static bool become(struct unwrap *unwrap, const struct shell_command *command)
{
    /* The shell expands the arguments before the assignments take effect. */
    AUTO_STRLIST struct strlist words = {0};
    size_t first = command->assignments + text_equal(shell_command_name(command), "exec");
    for (size_t i = first; i < command->words.count; i++)
        if (!expand(unwrap, command->words.items[i], false, &words))
            return false;
    for (size_t i = 0; i < command->assignments; i++)
        if (!assign(unwrap, command->words.items[i]))
            return false;
    strlist_free(&unwrap->cmdline.words);
    unwrap->cmdline.words = words;
    words = (struct strlist){0};
    return true;
}

static bool check_shape(struct unwrap *unwrap, const struct shell_line *line, const char *text)
{
    const struct shell_command *last = line->compound ? NULL : &line->commands[line->count - 1];
    const char *problem = NULL;
    if (!last || last->joint == SHELL_OR)
        problem = "leaves it to the shell which command runs last; start the server's own file";
    else if (line->background)
        problem = "runs several things at once; make each an app of its own";
    else if (last->joint == SHELL_PIPE)
        problem = "is a pipeline; drop the pipe, since pm keeps the logs";
    else if (last->redirected)
        problem = "redirects the server's input or output; use `out_file` and `error_file`";
    return !problem || fail(&unwrap->obstacle, "`%.200s` %s", text, problem);
}

bool unwrap_enter_line(struct unwrap *unwrap, const char *shell, const char *line,
                       size_t first_argument)
{
    AUTO_BUF struct buf text = {0};
    buf_add_str(&text, line);
    for (size_t i = first_argument; i < unwrap->cmdline.words.count; i++) {
        buf_add_char(&text, ' ');
        shell_quote(&text, unwrap->cmdline.words.items[i]);
    }
    AUTO_SHELL_LINE struct shell_line split;
    shell_line_split(&split, text.data);
    for (size_t i = 0; i < split.count; i++) {
        const char *name = shell_command_name(&split.commands[i]);
        unwrap->javascript |= name && tool_is_javascript(name);
    }
    return check_shape(unwrap, &split, text.data) &&
           pass_earlier_commands(unwrap, &split, shell, text.data) &&
           become(unwrap, &split.commands[split.count - 1]);
}
