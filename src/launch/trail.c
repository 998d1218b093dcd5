#include "src/launch/trail.h"

#include "src/base/text.h"
#include "src/launch/interpreter.h"
#include "src/launch/shell_word.h"
#include "src/launch/tools.h"
#include "src/os/path.h"

#include <stdlib.h>
#include <string.h>

#define STEPS_MAX 32

/* env, cross-env and cross-env-shell. */
static bool enter_env(struct trail *trail, const char *name)
{
    struct invocation *call = &trail->call;
    size_t index = 1;
    for (; shell_is_assignment(invocation_word(call, index)); index++)
        invocation_assign(call, invocation_word(call, index));
    if (*invocation_word(call, index) == '-')
        return fail(&trail->obstacle, "pm does not know `%s %s`; set the variables in `env`", name,
                    invocation_word(call, index));
    invocation_remove(call, 0, index);
    if (!text_equal(name, "cross-env-shell"))
        return true;
    AUTO_BUF struct buf line = {0};
    for (size_t i = 0; i < call->words.count; i++)
        buf_printf(&line, "%s ", call->words.items[i]);
    return trail_enter_line(trail, "sh", buf_str(&line), call->words.count);
}

/* Node finds the name `tsx` only among the app's own packages. */
static char *tsx_loader(const struct invocation *call)
{
    AUTO_FREE char *found = invocation_has_file(call, "node_modules/tsx")
                                ? NULL
                                : invocation_find(call, invocation_word(call, 0));
    AUTO_FREE char *program = found ? realpath(found, NULL) : NULL;
    if (!program || !text_ends_with(program, "/cli.mjs"))
        return xstrdup("tsx");
    AUTO_FREE char *folder = path_parent(program);
    return path_join(folder, "loader.mjs");
}

/* tsx takes Node's flags, and two of its own that its loader reads from variables. */
static bool enter_tsx(struct trail *trail)
{
    struct invocation *call = &trail->call;
    for (size_t i = node_script_index(call); i-- > 1;) {
        const char *word = invocation_word(call, i);
        bool separate = text_equal(word, "--tsconfig") && i + 1 < call->words.count;
        if (separate || text_starts_with(word, "--tsconfig="))
            invocation_set(call, "TSX_TSCONFIG_PATH",
                           separate ? invocation_word(call, i + 1) : strchr(word, '=') + 1);
        else if (text_equal(word, "--no-cache"))
            invocation_set(call, "TSX_DISABLE_CACHE", "1");
        else
            continue;
        invocation_remove(call, i, 1 + separate);
    }
    AUTO_FREE char *loader = tsx_loader(call);
    invocation_replace(call, 0, "node");
    invocation_insert(call, 1, "--import");
    invocation_insert(call, 2, loader);
    return true;
}

static bool arrive(struct trail *trail)
{
    struct invocation *call = &trail->call;
    const char *runtime = invocation_word(call, 0);
    if (tool_is_node(runtime) && trail->node)
        runtime = trail->node;
    AUTO_FREE char *path = *runtime == '/' ? xstrdup(runtime) : invocation_find(call, runtime);
    if (!path)
        return fail(&trail->obstacle, "%s is not on PATH; install it", runtime);
    invocation_replace(call, 0, path);
    invocation_insert_all(call, 1, trail->node_flags);
    trail->arrived = true;
    return true;
}

static bool enter_node(struct trail *trail)
{
    struct invocation *call = &trail->call;
    if (!node_is_launcher(call))
        return arrive(trail);
    if (node_has_flag(call, "--watch"))
        return fail(&trail->obstacle,
                    "`node --watch` runs the server as its child; use pm's `watch` instead");
    if (!trail->node)
        trail->node = xstrdup(invocation_word(call, 0));
    if (node_has_flag(call, "--run"))
        return trail_enter_package_manager(trail, "node");
    size_t script = node_script_index(call);
    if (!trail->node_flags)
        trail->node_flags = json_array();
    for (size_t i = 1; i < script; i++)
        json_array_append_new(trail->node_flags, json_text(invocation_word(call, i)));
    invocation_remove(call, 0, script);
    return true;
}

static bool enter_bun(struct trail *trail)
{
    const struct invocation *call = &trail->call;
    const char *verb = invocation_word(call, 1);
    if (text_equal(verb, "x"))
        return trail_enter_package_program(trail, 2);
    if (trail_names_package_script(trail, invocation_word(call, 1 + text_equal(verb, "run"))))
        return trail_enter_package_manager(trail, "bun");
    return arrive(trail);
}

/* Any other program may be a script for Node, as `next` is. */
static bool enter_program(struct trail *trail)
{
    struct invocation *call = &trail->call;
    const char *name = invocation_word(call, 0);
    AUTO_FREE char *path = invocation_find(call, name);
    struct file_head head;
    trail->uninstalled = !path;
    if (!path || !file_head_read(&head, path))
        return fail(&trail->obstacle, "the command %s was not found; install it", name);
    if (!text_starts_with(head.text, "#!") || tool_is_shell(path))
        return fail(&trail->obstacle, "%s is not Node or Bun", path_name(path));
    invocation_replace(call, 0, path);
    AUTO_FREE char *interpreter = NULL;
    return interpreter_prepend(call, &head, NULL, NULL, &interpreter, &trail->obstacle);
}

static bool take_step(struct trail *trail)
{
    struct invocation *call = &trail->call;
    AUTO_FREE char *name = tool_name(invocation_word(call, 0));
    trail->javascript |= tool_is_node(name) || tool_is_bun(name) || tool_is_transparent(name);
    const char *replacement = tool_replacement(name, invocation_word(call, 1));
    if (replacement && trail->javascript)
        return fail(&trail->obstacle, "%s runs the server as its child; %s", name, replacement);
    if (tool_is_node(name))
        return enter_node(trail);
    if (tool_is_bun(name))
        return enter_bun(trail);
    if (text_equal(name, "tsx"))
        return enter_tsx(trail);
    if (text_equal(name, "env") || text_starts_with(name, "cross-env"))
        return enter_env(trail, name);
    if (text_equal(name, "npx") || text_equal(name, "bunx"))
        return trail_enter_package_program(trail, 1);
    if (tool_is_transparent(name))
        return trail_enter_package_manager(trail, text_equal(name, "yarnpkg") ? "yarn" : name);
    if (tool_is_shell(name) && text_equal(invocation_word(call, 1), "-c") && call->words.count == 3)
        return trail_enter_line(trail, name, invocation_word(call, 2), 3);
    return enter_program(trail);
}

bool trail_follow(struct trail *trail)
{
    for (int steps = 0; !trail->arrived; steps++) {
        if (steps == STEPS_MAX)
            return fail(&trail->obstacle, "its scripts run one another without end");
        if (!*invocation_word(&trail->call, 0))
            return fail(&trail->obstacle, "it ends without a command");
        if (!take_step(trail))
            return trail->uninstalled && trail->setup && trail->javascript;
    }
    return true;
}

void trail_free(struct trail *trail)
{
    invocation_free(&trail->call);
    json_decref(trail->setup);
    json_decref(trail->node_flags);
    free(trail->node);
}
