#include "src/launch/plain.h"

#include "src/base/text.h"
#include "src/launch/interpreter.h"
#include "src/launch/shell_line.h"
#include "src/launch/shell_word.h"
#include "src/launch/tools.h"
#include "src/os/install.h"
#include "src/os/path.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

#define FILE_SERVER "pm-serve"

static const char *const builtins[] = {":",     ".",      "cd",   "command", "eval", "exec",
                                       "exit",  "export", "read", "set",     "trap", "source",
                                       "umask", "ulimit", "wait", NULL};

static enum runtime runtime_of(const struct cmdline *cmdline, const struct file_head *head,
                               const char *interpreter)
{
    const char *program = cmdline_word(cmdline, 0);
    if (tool_is_node(program))
        return node_is_launcher(cmdline) ? RUNTIME_SCRIPT : RUNTIME_NODE;
    if (tool_is_bun(program))
        return RUNTIME_BUN;
    return text_equal(interpreter, "none") && !text_starts_with(head->text, "#!") &&
                   !tool_is_shell(program)
               ? RUNTIME_BINARY
               : RUNTIME_SCRIPT;
}

/* `path` takes the place of the first word. */
static bool run_file(struct cmdline *cmdline, struct launch *launch, const char *path,
                     const struct file_head *head, const char *interpreter, struct error *error)
{
    const struct app_config *config = cmdline->config;
    cmdline_replace(cmdline, 0, path);
    cmdline_insert_all(cmdline, cmdline->words.count, config->args);
    launch->script = xstrdup(path);
    if (!interpreter_prepend(cmdline, head, interpreter, config->node_args, &launch->interpreter,
                             error))
        return false;
    if (text_equal(launch->interpreter, "none") && tool_is_node(path))
        cmdline_insert_all(cmdline, 1, config->node_args);
    launch->runtime = runtime_of(cmdline, head, launch->interpreter);
    return true;
}

static bool run_program(struct cmdline *cmdline, struct launch *launch, const char *path,
                        const char *interpreter, struct error *error)
{
    struct file_head head;
    if (!file_head_read(&head, path))
        return fail(error, "cannot read %s: %s", path, strerror(errno));
    /* `script: python3, interpreter: python3` and the like: a binary needs no interpreter. */
    if (text_starts_with(head.text, "\177ELF"))
        interpreter = NULL;
    return run_file(cmdline, launch, path, &head, interpreter, error);
}

/* With `exec`, the app is the process that pm started, and gets its signals and its socket. */
static bool may_exec_last(const struct cmdline *cmdline, const struct shell_line *line)
{
    if (line->compound || line->background)
        return false;
    for (size_t i = 0; i < line->count; i++)
        if (text_equal(shell_command_name(&line->commands[i]), "trap"))
            return false;
    const struct shell_command *last = &line->commands[line->count - 1];
    const char *name = shell_command_name(last);
    if (!name || last->joint == SHELL_PIPE || *name == '(' || text_among(name, builtins))
        return false;
    AUTO_FREE char *program = cmdline_find(cmdline, name);
    return program || strchr(name, '/');
}

static bool run_in_shell(struct cmdline *cmdline, struct launch *launch,
                         const struct shell_line *line)
{
    const struct app_config *config = cmdline->config;
    size_t length = strlen(config->script);
    size_t end = line->compound || line->background ? length : line->commands[line->count - 1].end;
    size_t name_at = may_exec_last(cmdline, line) ? line->commands[line->count - 1].name_at : end;
    AUTO_BUF struct buf text = {0};
    buf_add(&text, config->script, name_at);
    if (name_at < end)
        buf_printf(&text, "exec %.*s", (int)(end - name_at), config->script + name_at);
    for (size_t i = 0; i < json_array_size(config->args); i++) {
        buf_add_char(&text, ' ');
        shell_quote(&text, json_string_value(json_array_get(config->args, i)));
    }
    if (cmdline_has_file(cmdline, PACKAGE_PROGRAMS)) {
        AUTO_FREE char *path =
            xasprintf("%s:%s/" PACKAGE_PROGRAMS, cmdline_search_path(cmdline), config->cwd);
        cmdline_set(cmdline, "PATH", path);
    }
    bool chosen = config->interpreter && tool_is_shell(config->interpreter);
    char *shell = cmdline_find(cmdline, chosen ? config->interpreter : "bash");
    launch->script = shell ? shell : xstrdup("/bin/sh");
    launch->interpreter = xstrdup("none");
    launch->runtime = RUNTIME_SCRIPT;
    strlist_free(&cmdline->words);
    strlist_add(&cmdline->words, launch->script);
    strlist_add(&cmdline->words, "-c");
    strlist_add(&cmdline->words, buf_str(&text));
    return true;
}

/* Sets the words if the line is one command that needs nothing of a shell but its quoting. */
static bool split_without_shell(struct cmdline *cmdline, const struct shell_line *line)
{
    const struct shell_command *command = line->commands;
    if (line->compound || line->background || line->count > 1 || command->redirected ||
        command->assignments > 0 || strchr(cmdline->config->script, '$'))
        return false;
    strlist_free(&cmdline->words);
    for (size_t i = 0; i < command->words.count; i++)
        if (!cmdline_expand(cmdline, command->words.items[i], false, &cmdline->words))
            return false;
    return cmdline->words.count > 0 && !text_among(cmdline->words.items[0], builtins);
}

static bool run_command_line(struct cmdline *cmdline, struct launch *launch, struct error *error)
{
    const struct app_config *config = cmdline->config;
    AUTO_SHELL_LINE struct shell_line line;
    shell_line_split(&line, config->script);
    if (!split_without_shell(cmdline, &line))
        return run_in_shell(cmdline, launch, &line);
    const char *name = cmdline_word(cmdline, 0);
    AUTO_FREE char *program = strchr(name, '/') ? NULL : cmdline_find(cmdline, name);
    if (program)
        return run_program(cmdline, launch, program, NULL, error);
    AUTO_FREE char *path = cmdline_path(cmdline, name);
    struct file_head head;
    if (file_head_read(&head, path))
        return run_file(cmdline, launch, path, &head, config->interpreter, error);
    return fail(error, "script not found: \"%s\" is no file in %s, and %s is no command",
                config->script, config->cwd, name);
}

static bool check_folder(const char *folder, struct error *error)
{
    struct stat status;
    if (stat(folder, &status) != 0)
        return fail(error, "cannot use the folder %s: %s", folder, strerror(errno));
    return S_ISDIR(status.st_mode) || fail(error, "`cwd` is not a folder: %s", folder);
}

static bool is_node_package(const struct cmdline *cmdline, const char *folder)
{
    AUTO_FREE char *manifest = path_join(folder, "package.json");
    AUTO_FREE char *index = path_join(folder, "index.js");
    return cmdline_has_file(cmdline, manifest) || cmdline_has_file(cmdline, index);
}

bool plain_resolve(struct cmdline *cmdline, struct launch *launch, struct error *error)
{
    const struct app_config *config = cmdline->config;
    const char *script = config->script;
    if (!check_folder(config->cwd, error))
        return false;
    strlist_add(&cmdline->words, script);
    AUTO_FREE char *path = cmdline_path(cmdline, script);
    struct file_head head;
    if (file_head_read(&head, path))
        return run_file(cmdline, launch, path, &head, config->interpreter, error);
    int cause = errno;

    AUTO_FREE char *program = text_equal(script, "serve") ? install_helper(FILE_SERVER)
                              : strchr(script, '/')       ? NULL
                                                          : cmdline_find(cmdline, script);
    if (program)
        return run_program(cmdline, launch, program, config->interpreter, error);
    if (cause == EISDIR && is_node_package(cmdline, path))
        return run_file(cmdline, launch, path, &head, config->interpreter, error);
    if (cause == EISDIR || cause == ENOEXEC)
        return fail(error, "the script %s is %s", path,
                    cause == EISDIR ? "a folder; name the file to run" : "not a regular file");
    if (strpbrk(script, " \t\n;&|<>$`"))
        return run_command_line(cmdline, launch, error);
    if (cause != ENOENT)
        return fail(error, "cannot read the script %s: %s", path, strerror(cause));
    return fail(error, "script not found: %s%s", path,
                strpbrk(script, "/.") ? "" : ", and no such command is on PATH");
}

bool plain_is_file_server(const struct launch *launch)
{
    return text_equal(path_name(launch->script), FILE_SERVER);
}
