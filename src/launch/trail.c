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
    struct draft *draft = &trail->draft;
    size_t index = 1;
    for (; shell_is_assignment(draft_word(draft, index)); index++)
        draft_assign(draft, draft_word(draft, index));
    if (*draft_word(draft, index) == '-')
        return fail(&trail->obstacle, "pm does not know `%s %s`; set the variables in `env`", name,
                    draft_word(draft, index));
    draft_remove(draft, 0, index);
    if (!text_equal(name, "cross-env-shell"))
        return true;
    AUTO_BUF struct buf line = {0};
    for (size_t i = 0; i < draft->words.count; i++)
        buf_printf(&line, "%s ", draft->words.items[i]);
    return trail_enter_line(trail, "sh", buf_str(&line), draft->words.count);
}

/* Node finds the name `tsx` only among the app's own packages. */
static char *tsx_loader(const struct draft *draft)
{
    AUTO_FREE char *found =
        draft_has_file(draft, "node_modules/tsx") ? NULL : draft_find(draft, draft_word(draft, 0));
    AUTO_FREE char *program = found ? realpath(found, NULL) : NULL;
    if (!program || !text_ends_with(program, "/cli.mjs"))
        return xstrdup("tsx");
    AUTO_FREE char *folder = path_parent(program);
    return path_join(folder, "loader.mjs");
}

/* tsx takes Node's flags, and two of its own that its loader reads from variables. */
static bool enter_tsx(struct trail *trail)
{
    struct draft *draft = &trail->draft;
    for (size_t i = node_script_index(draft); i-- > 1;) {
        const char *word = draft_word(draft, i);
        bool separate = text_equal(word, "--tsconfig") && i + 1 < draft->words.count;
        if (separate || text_starts_with(word, "--tsconfig="))
            draft_set(draft, "TSX_TSCONFIG_PATH",
                      separate ? draft_word(draft, i + 1) : strchr(word, '=') + 1);
        else if (text_equal(word, "--no-cache"))
            draft_set(draft, "TSX_DISABLE_CACHE", "1");
        else
            continue;
        draft_remove(draft, i, 1 + separate);
    }
    AUTO_FREE char *loader = tsx_loader(draft);
    draft_replace(draft, 0, "node");
    draft_insert(draft, 1, "--import");
    draft_insert(draft, 2, loader);
    return true;
}

static bool arrive(struct trail *trail)
{
    struct draft *draft = &trail->draft;
    const char *runtime = draft_word(draft, 0);
    if (tool_is_node(runtime) && trail->node)
        runtime = trail->node;
    AUTO_FREE char *path = *runtime == '/' ? xstrdup(runtime) : draft_find(draft, runtime);
    if (!path)
        return fail(&trail->obstacle, "%s is not on PATH; install it", runtime);
    draft_replace(draft, 0, path);
    draft_insert_all(draft, 1, trail->node_flags);
    trail->arrived = true;
    return true;
}

static bool enter_node(struct trail *trail)
{
    struct draft *draft = &trail->draft;
    if (!node_is_launcher(draft))
        return arrive(trail);
    if (node_has_flag(draft, "--watch"))
        return fail(&trail->obstacle,
                    "`node --watch` runs the server as its child; use pm's `watch` instead");
    if (!trail->node)
        trail->node = xstrdup(draft_word(draft, 0));
    if (node_has_flag(draft, "--run"))
        return trail_enter_package_manager(trail, "node");
    size_t script = node_script_index(draft);
    if (!trail->node_flags)
        trail->node_flags = json_array();
    for (size_t i = 1; i < script; i++)
        json_array_append_new(trail->node_flags, json_text(draft_word(draft, i)));
    draft_remove(draft, 0, script);
    return true;
}

static bool enter_bun(struct trail *trail)
{
    const struct draft *draft = &trail->draft;
    const char *verb = draft_word(draft, 1);
    if (text_equal(verb, "x"))
        return trail_enter_package_program(trail, 2);
    if (trail_names_package_script(trail, draft_word(draft, 1 + text_equal(verb, "run"))))
        return trail_enter_package_manager(trail, "bun");
    return arrive(trail);
}

/* Any other program may be a script for Node, as `next` is. */
static bool enter_program(struct trail *trail)
{
    struct draft *draft = &trail->draft;
    const char *name = draft_word(draft, 0);
    AUTO_FREE char *path = draft_find(draft, name);
    struct file_head head;
    if (!path && draft_has_file(draft, ".pnp.cjs"))
        return fail(&trail->obstacle,
                    "pm cannot find %s inside Yarn's Plug'n'Play packages; set nodeLinker to "
                    "node-modules in .yarnrc.yml",
                    name);
    trail->uninstalled = !path;
    if (!path || !file_head_read(&head, path))
        return fail(&trail->obstacle, "the command %s was not found; install it", name);
    if (!text_starts_with(head.text, "#!") || tool_is_shell(path))
        return fail(&trail->obstacle, "%s is not Node or Bun", path_name(path));
    draft_replace(draft, 0, path);
    AUTO_FREE char *interpreter = NULL;
    return interpreter_prepend(draft, &head, NULL, NULL, &interpreter, &trail->obstacle);
}

static bool take_step(struct trail *trail)
{
    struct draft *draft = &trail->draft;
    AUTO_FREE char *name = tool_name(draft_word(draft, 0));
    trail->javascript |= tool_is_node(name) || tool_is_bun(name) || tool_is_transparent(name);
    const char *replacement = tool_replacement(name, draft_word(draft, 1));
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
    if (tool_is_shell(name) && text_equal(draft_word(draft, 1), "-c") && draft->words.count == 3)
        return trail_enter_line(trail, name, draft_word(draft, 2), 3);
    return enter_program(trail);
}

bool trail_follow(struct trail *trail)
{
    for (int steps = 0; !trail->arrived; steps++) {
        if (steps == STEPS_MAX)
            return fail(&trail->obstacle, "its scripts run one another without end");
        if (!*draft_word(&trail->draft, 0))
            return fail(&trail->obstacle, "it ends without a command");
        if (!take_step(trail))
            return trail->uninstalled && trail->setup && trail->javascript;
    }
    return true;
}

void trail_free(struct trail *trail)
{
    draft_free(&trail->draft);
    json_decref(trail->setup);
    json_decref(trail->node_flags);
    free(trail->node);
}
