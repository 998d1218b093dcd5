#include "src/launch/unwrap.h"

#include "src/base/text.h"
#include "src/launch/interpreter.h"
#include "src/launch/shell_word.h"
#include "src/launch/tools.h"
#include "src/os/path.h"

#include <stdlib.h>
#include <string.h>

#define STEPS_MAX 32

/* env, cross-env and cross-env-shell. */
static bool enter_env(struct unwrap *unwrap, const char *name)
{
    struct cmdline *cmdline = &unwrap->cmdline;
    size_t index = 1;
    for (; shell_is_assignment(cmdline_word(cmdline, index)); index++)
        cmdline_assign(cmdline, cmdline_word(cmdline, index));
    if (*cmdline_word(cmdline, index) == '-')
        return fail(&unwrap->obstacle, "pm does not know `%s %s`; set the variables in `env`", name,
                    cmdline_word(cmdline, index));
    cmdline_remove(cmdline, 0, index);
    if (!text_equal(name, "cross-env-shell"))
        return true;
    AUTO_BUF struct buf line = {0};
    for (size_t i = 0; i < cmdline->words.count; i++)
        buf_printf(&line, "%s ", cmdline->words.items[i]);
    return unwrap_enter_line(unwrap, "sh", buf_str(&line), cmdline->words.count);
}

/* Node finds the name `tsx` only among the app's own packages. */
static char *tsx_loader(const struct cmdline *cmdline)
{
    AUTO_FREE char *found = cmdline_has_file(cmdline, "node_modules/tsx")
                                ? NULL
                                : cmdline_find(cmdline, cmdline_word(cmdline, 0));
    AUTO_FREE char *program = found ? realpath(found, NULL) : NULL;
    if (!program || !text_ends_with(program, "/cli.mjs"))
        return xstrdup("tsx");
    AUTO_FREE char *folder = path_parent(program);
    return path_join(folder, "loader.mjs");
}

/* tsx takes Node's flags, and two of its own that its loader reads from variables. */
static bool enter_tsx(struct unwrap *unwrap)
{
    struct cmdline *cmdline = &unwrap->cmdline;
    for (size_t i = node_script_index(cmdline); i-- > 1;) {
        const char *word = cmdline_word(cmdline, i);
        bool separate = text_equal(word, "--tsconfig") && i + 1 < cmdline->words.count;
        if (separate || text_starts_with(word, "--tsconfig="))
            cmdline_set(cmdline, "TSX_TSCONFIG_PATH",
                        separate ? cmdline_word(cmdline, i + 1) : strchr(word, '=') + 1);
        else if (text_equal(word, "--no-cache"))
            cmdline_set(cmdline, "TSX_DISABLE_CACHE", "1");
        else
            continue;
        cmdline_remove(cmdline, i, 1 + separate);
    }
    AUTO_FREE char *loader = tsx_loader(cmdline);
    cmdline_replace(cmdline, 0, "node");
    cmdline_insert(cmdline, 1, "--import");
    cmdline_insert(cmdline, 2, loader);
    return true;
}

static bool arrive(struct unwrap *unwrap)
{
    struct cmdline *cmdline = &unwrap->cmdline;
    const char *runtime = cmdline_word(cmdline, 0);
    if (tool_is_node(runtime) && unwrap->node)
        runtime = unwrap->node;
    AUTO_FREE char *path = *runtime == '/' ? xstrdup(runtime) : cmdline_find(cmdline, runtime);
    if (!path)
        return fail(&unwrap->obstacle, "%s is not on PATH; install it", runtime);
    cmdline_replace(cmdline, 0, path);
    cmdline_insert_all(cmdline, 1, unwrap->node_flags);
    unwrap->arrived = true;
    return true;
}

static bool enter_node(struct unwrap *unwrap)
{
    struct cmdline *cmdline = &unwrap->cmdline;
    if (!node_is_launcher(cmdline))
        return arrive(unwrap);
    if (node_has_flag(cmdline, "--watch"))
        return fail(&unwrap->obstacle,
                    "`node --watch` runs the server as its child; use pm's `watch` instead");
    if (!unwrap->node)
        unwrap->node = xstrdup(cmdline_word(cmdline, 0));
    if (node_has_flag(cmdline, "--run"))
        return unwrap_enter_package_manager(unwrap, "node");
    size_t script = node_script_index(cmdline);
    if (!unwrap->node_flags)
        unwrap->node_flags = json_array();
    for (size_t i = 1; i < script; i++)
        json_array_append_new(unwrap->node_flags, json_text(cmdline_word(cmdline, i)));
    cmdline_remove(cmdline, 0, script);
    return true;
}

static bool enter_bun(struct unwrap *unwrap)
{
    const struct cmdline *cmdline = &unwrap->cmdline;
    const char *verb = cmdline_word(cmdline, 1);
    if (text_equal(verb, "x"))
        return unwrap_enter_package_program(unwrap, 2);
    if (unwrap_names_package_script(unwrap, cmdline_word(cmdline, 1 + text_equal(verb, "run"))))
        return unwrap_enter_package_manager(unwrap, "bun");
    return arrive(unwrap);
}

/* Any other program may be a script for Node, as `next` is. */
static bool enter_program(struct unwrap *unwrap)
{
    struct cmdline *cmdline = &unwrap->cmdline;
    const char *name = cmdline_word(cmdline, 0);
    AUTO_FREE char *path = cmdline_find(cmdline, name);
    struct file_head head;
    if (!path && cmdline_has_file(cmdline, ".pnp.cjs"))
        return fail(&unwrap->obstacle,
                    "pm cannot find %s inside Yarn's Plug'n'Play packages; set nodeLinker to "
                    "node-modules in .yarnrc.yml",
                    name);
    unwrap->uninstalled = !path;
    if (!path || !file_head_read(&head, path))
        return fail(&unwrap->obstacle, "the command %s was not found; install it", name);
    if (!text_starts_with(head.text, "#!") || tool_is_shell(path))
        return fail(&unwrap->obstacle, "%s is not Node or Bun", path_name(path));
    cmdline_replace(cmdline, 0, path);
    AUTO_FREE char *interpreter = NULL;
    return interpreter_prepend(cmdline, &head, NULL, NULL, &interpreter, &unwrap->obstacle);
}

static bool take_step(struct unwrap *unwrap)
{
    struct cmdline *cmdline = &unwrap->cmdline;
    AUTO_FREE char *name = tool_name(cmdline_word(cmdline, 0));
    unwrap->javascript |= tool_is_node(name) || tool_is_bun(name) || tool_is_transparent(name);
    const char *replacement = tool_replacement(name, cmdline_word(cmdline, 1));
    if (replacement && unwrap->javascript)
        return fail(&unwrap->obstacle, "%s runs the server as its child; %s", name, replacement);
    if (tool_is_node(name))
        return enter_node(unwrap);
    if (tool_is_bun(name))
        return enter_bun(unwrap);
    if (text_equal(name, "tsx"))
        return enter_tsx(unwrap);
    if (text_equal(name, "env") || text_starts_with(name, "cross-env"))
        return enter_env(unwrap, name);
    if (text_equal(name, "npx") || text_equal(name, "bunx"))
        return unwrap_enter_package_program(unwrap, 1);
    if (tool_is_transparent(name))
        return unwrap_enter_package_manager(unwrap, text_equal(name, "yarnpkg") ? "yarn" : name);
    if (tool_is_shell(name) && text_equal(cmdline_word(cmdline, 1), "-c") &&
        cmdline->words.count == 3)
        return unwrap_enter_line(unwrap, name, cmdline_word(cmdline, 2), 3);
    return enter_program(unwrap);
}

bool unwrap_all(struct unwrap *unwrap)
{
    for (int steps = 0; !unwrap->arrived; steps++) {
        if (steps == STEPS_MAX)
            return fail(&unwrap->obstacle, "its scripts run one another without end");
        if (!*cmdline_word(&unwrap->cmdline, 0))
            return fail(&unwrap->obstacle, "it ends without a command");
        if (!take_step(unwrap))
            return unwrap->uninstalled && unwrap->setup && unwrap->javascript;
    }
    return true;
}

void unwrap_free(struct unwrap *unwrap)
{
    cmdline_free(&unwrap->cmdline);
    json_decref(unwrap->setup);
    json_decref(unwrap->node_flags);
    free(unwrap->node);
}
