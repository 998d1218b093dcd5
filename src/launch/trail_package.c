/* The step through a package manager: the script that it would run, with the same variables. */
#include "src/launch/trail.h"

#include "src/base/text.h"
#include "src/launch/shell_word.h"
#include "src/os/file.h"
#include "src/os/path.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

#define MANIFEST_MAX ((size_t)1024 * 1024)

struct package {
    char *folder;
    char *path;
    json_t *manifest;
};

#define AUTO_PACKAGE __attribute__((cleanup(package_free)))

static void package_free(struct package *package)
{
    free(package->folder);
    free(package->path);
    json_decref(package->manifest);
}

static bool go_up(char *folder)
{
    char *slash = strrchr(folder, '/');
    if (!slash || !folder[1])
        return false;
    slash[slash == folder] = '\0';
    return true;
}

/* The nearest package.json, in `folder` or above. */
static bool package_read(struct package *package, const char *folder, struct error *error)
{
    AUTO_BUF struct buf text = {0};
    package->folder = xstrdup(folder);
    for (;;) {
        free(package->path);
        package->path = path_join(package->folder, "package.json");
        if (file_read(package->path, &text, MANIFEST_MAX))
            break;
        if (errno != ENOENT)
            return fail(error, "cannot read %s: %s", package->path, strerror(errno));
        if (!go_up(package->folder))
            return fail(error, "there is no package.json in %s; set `cwd`", folder);
    }
    size_t mark = text_starts_with(buf_str(&text), "\xEF\xBB\xBF") ? 3 : 0;
    package->manifest = json_read(buf_str(&text) + mark, text.length - mark, error);
    return package->manifest || fail(error, "%s: %s", package->path, error->text);
}

static const char *package_script(const struct package *package, const char *name)
{
    return json_get_str(json_object_get(package->manifest, "scripts"), name);
}

bool trail_names_package_script(const struct trail *trail, const char *name)
{
    AUTO_PACKAGE struct package package = {0};
    struct error ignored;
    return *name != '/' && package_read(&package, draft_folder(&trail->draft), &ignored) &&
           package_script(&package, name);
}

static void add_programs_to_path(struct draft *draft)
{
    AUTO_BUF struct buf path = {0};
    AUTO_FREE char *folder = xstrdup(draft_folder(draft));
    do
        buf_printf(&path, "%s/" PACKAGE_PROGRAMS ":", folder[1] ? folder : "");
    while (go_up(folder));
    if (text_starts_with(draft_search_path(draft), path.data))
        return;
    buf_add_str(&path, draft_search_path(draft));
    draft_set(draft, "PATH", path.data);
}

/* {"config": {"port": 80}} gives npm_package_config_port=80. */
static void export_field(struct draft *draft, const char *name, json_t *value)
{
    const char *key;
    json_t *member;
    json_object_foreach (value, key, member) {
        AUTO_FREE char *longer = xasprintf("%s_%s", name, key);
        if (strlen(longer) < 256 && !strchr(key, '='))
            export_field(draft, longer, member);
    }
    if (json_is_string(value)) {
        draft_set(draft, name, json_string_value(value));
    } else if (json_is_number(value) || json_is_true(value)) {
        AUTO_BUF struct buf text = {0};
        json_write(&text, value);
        draft_set(draft, name, text.data);
    }
}

/* Yarn's Plug'n'Play has no node_modules: Node finds packages through these hooks. */
static void add_yarn_hooks(struct draft *draft)
{
    static const char *const hooks[][2] = {{"--require", ".pnp.cjs"},
                                           {"--experimental-loader", ".pnp.loader.mjs"}};
    for (size_t i = 0; i < COUNT_OF(hooks); i++) {
        const char *options = draft_get(draft, "NODE_OPTIONS");
        if (!draft_has_file(draft, hooks[i][1]) || (options && strstr(options, hooks[i][1])))
            continue;
        AUTO_FREE char *path = draft_path(draft, hooks[i][1]);
        AUTO_BUF struct buf longer = {0};
        buf_printf(&longer, "%s %s ", options ? options : "", hooks[i][0]);
        json_write_string(&longer, path, strlen(path));
        draft_set(draft, "NODE_OPTIONS", longer.data + !options);
    }
}

static void enter_package(struct trail *trail, const struct package *package, const char *manager)
{
    static const char *const fields[] = {"name", "version", "config", "engines"};
    struct draft *draft = &trail->draft;
    draft_enter(draft, package->folder);
    draft_set(draft, "npm_package_json", package->path);
    draft_set(draft, "npm_config_local_prefix", package->folder);
    for (size_t i = 0; i < COUNT_OF(fields); i++) {
        AUTO_FREE char *name = xasprintf("npm_package_%s", fields[i]);
        export_field(draft, name, json_object_get(package->manifest, fields[i]));
    }
    AUTO_FREE char *program = draft_find(draft, draft_word(draft, 0));
    AUTO_FREE char *node = draft_find(draft, trail->node ? trail->node : "node");
    draft_set(draft, "npm_execpath", program);
    draft_set(draft, "npm_node_execpath", node);
    draft_set(draft, "NODE", node);
    add_programs_to_path(draft);
    if (text_equal(manager, "yarn"))
        add_yarn_hooks(draft);
}

static void announce_script(struct draft *draft, const char *name, const char *text)
{
    draft_set(draft, "npm_lifecycle_event", name);
    draft_set(draft, "npm_lifecycle_script", text);
}

/* npm turns a --key=value that it does not know into a variable. */
static bool take_npm_setting(struct draft *draft, const char *flag)
{
    if (text_equal(flag, "--production") || text_equal(flag, "--omit=dev")) {
        draft_set(draft, "NODE_ENV", "production");
        return true;
    }
    static const char *const understood_by_npm[] = {"--workspace", "--script-shell",
                                                    "--ignore-scripts", "--node-options"};
    for (size_t i = 0; i < COUNT_OF(understood_by_npm); i++)
        if (text_starts_with(flag, understood_by_npm[i]))
            return false;
    AUTO_FREE char *assignment = xasprintf("npm_config_%s", flag + strspn(flag, "-"));
    for (char *at = assignment; *at && *at != '='; at++)
        if (*at == '-')
            *at = '_';
    if (shell_is_assignment(assignment))
        draft_assign(draft, assignment);
    return shell_is_assignment(assignment);
}

/* Removes the manager's own flags from `index` on. */
static bool take_flags(struct trail *trail, const char *manager, size_t index)
{
    static const char *const harmless[] = {"-s", "--silent", "-q", "--quiet", "--if-present", NULL};
    static const char *const folder_flags[] = {"--prefix", "--cwd", "--dir", "-C", NULL};
    struct draft *draft = &trail->draft;
    for (;;) {
        const char *flag = draft_word(draft, index);
        if (*flag != '-' || text_equal(flag, "--") || text_equal(flag, "--run"))
            return true;
        AUTO_FREE char *key = xstrndup(flag, strcspn(flag, "="));
        const char *value = flag[strlen(key)] ? flag + strlen(key) + 1 : NULL;
        bool takes_next = !value && text_among(key, folder_flags) && index + 1 < draft->words.count;
        if (text_among(key, folder_flags))
            draft_enter(draft, value ? value : draft_word(draft, index + 1));
        else if (!text_among(flag, harmless) &&
                 !(text_equal(manager, "npm") && take_npm_setting(draft, flag)))
            return fail(&trail->obstacle,
                        "pm does not know `%s %s`; set `cwd` to the package, and leave it out",
                        manager, flag);
        draft_remove(draft, index, 1 + takes_next);
    }
}

/* Leaves the manager, the script's name, and the script's arguments. */
static bool take_own_words(struct trail *trail, const char *manager)
{
    static const char *const verbs[] = {"run", "run-script", "--run", NULL};
    struct draft *draft = &trail->draft;
    if (text_among(draft_word(draft, 1), verbs))
        draft_remove(draft, 1, 1);
    if (!take_flags(trail, manager, 1))
        return false;
    /* npm reads flags up to a "--"; the others pass on all that follows the script's name. */
    size_t index = 2;
    for (; text_equal(manager, "npm") && index < draft->words.count; index++) {
        if (!take_flags(trail, manager, index))
            return false;
        if (text_equal(draft_word(draft, index), "--"))
            break;
    }
    if (text_equal(draft_word(draft, index), "--") && !text_equal(manager, "pnpm"))
        draft_remove(draft, index, 1);
    return true;
}

bool trail_enter_package_program(struct trail *trail, size_t index)
{
    static const char *const harmless[] = {"-y", "--yes", "--no", "--no-install", "--", NULL};
    struct draft *draft = &trail->draft;
    while (text_among(draft_word(draft, index), harmless))
        index++;
    if (*draft_word(draft, index) == '-')
        return fail(&trail->obstacle, "pm does not know `%s %s`; name the program alone",
                    path_name(draft_word(draft, 0)), draft_word(draft, index));
    draft_remove(draft, 0, index);
    add_programs_to_path(draft);
    return true;
}

static bool runs_pre_scripts(const struct draft *draft, const char *manager)
{
    return !text_equal(manager, "node") &&
           !(text_equal(manager, "yarn") &&
             (draft_has_file(draft, ".yarnrc.yml") || draft_has_file(draft, ".pnp.cjs")));
}

static bool enter_script(struct trail *trail, const struct package *package, const char *manager)
{
    struct draft *draft = &trail->draft;
    const char *name = draft_word(draft, 1);
    const char *script = package_script(package, name);
    if (!script && text_equal(name, "start") && draft_has_file(draft, "server.js"))
        script = "node server.js";
    if (!script) {
        /* `yarn next start` and `pnpm next start` run a package's program. */
        AUTO_FREE char *program = text_equal(manager, "npm") ? NULL : draft_find(draft, name);
        if (program)
            return trail_enter_package_program(trail, 1);
        return fail(&trail->obstacle, "%s has no script \"%s\"", package->path, name);
    }
    AUTO_FREE char *pre_name = xasprintf("pre%s", name);
    const char *pre_script = package_script(package, pre_name);
    if (pre_script && *pre_script && runs_pre_scripts(draft, manager)) {
        announce_script(draft, pre_name, pre_script);
        trail_add_setup(trail, "sh", pre_script);
    }
    announce_script(draft, name, script);
    return trail_enter_line(trail, "sh", script, 2);
}

bool trail_enter_package_manager(struct trail *trail, const char *manager)
{
    struct draft *draft = &trail->draft;
    draft_set(draft, "INIT_CWD", draft_folder(draft));
    if (!take_flags(trail, manager, 1))
        return false;
    if (text_equal(draft_word(draft, 1), "exec"))
        return trail_enter_package_program(trail, 2);
    if (text_starts_with(draft_word(draft, 1), "workspace"))
        return fail(&trail->obstacle, "pm does not look into workspaces; set `cwd` to the package");
    AUTO_PACKAGE struct package package = {0};
    if (!take_own_words(trail, manager) ||
        !package_read(&package, draft_folder(draft), &trail->obstacle))
        return false;
    enter_package(trail, &package, manager);
    return enter_script(trail, &package, manager);
}
