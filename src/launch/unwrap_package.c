/* The step through a package manager: the script that it would run, with the same variables. */
#include "src/launch/unwrap.h"

#include "src/base/text.h"
#include "src/launch/shell_word.h"
#include "src/os/file.h"
#include "src/os/path.h"

#include <errno.h>
#include <fcntl.h>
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
        AUTO_CLOSE int fd = open(package->path, O_RDONLY | O_NONBLOCK | O_CLOEXEC);
        struct stat status;
        if (fd >= 0 && fstat(fd, &status) == 0 && !S_ISREG(status.st_mode))
            return fail(error, "%s is not a regular file", package->path);
        if (fd >= 0 && fd_read_all(fd, &text, MANIFEST_MAX))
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

bool unwrap_names_package_script(const struct unwrap *unwrap, const char *name)
{
    AUTO_PACKAGE struct package package = {0};
    struct error ignored;
    return *name != '/' && package_read(&package, cmdline_folder(&unwrap->cmdline), &ignored) &&
           package_script(&package, name);
}

static void add_programs_to_path(struct cmdline *cmdline)
{
    AUTO_BUF struct buf path = {0};
    AUTO_FREE char *folder = xstrdup(cmdline_folder(cmdline));
    do
        buf_printf(&path, "%s/" PACKAGE_PROGRAMS ":", folder[1] ? folder : "");
    while (go_up(folder));
    if (text_starts_with(cmdline_search_path(cmdline), path.data))
        return;
    buf_add_str(&path, cmdline_search_path(cmdline));
    cmdline_set(cmdline, "PATH", path.data);
}

/* {"config": {"port": 80}} gives npm_package_config_port=80. */
static void export_field(struct cmdline *cmdline, const char *name, json_t *value)
{
    const char *key;
    json_t *member;
    json_object_foreach (value, key, member) {
        AUTO_FREE char *longer = xasprintf("%s_%s", name, key);
        if (strlen(longer) < 256 && !strchr(key, '='))
            export_field(cmdline, longer, member);
    }
    if (json_is_string(value)) {
        cmdline_set(cmdline, name, json_string_value(value));
    } else if (json_is_number(value) || json_is_true(value)) {
        AUTO_BUF struct buf text = {0};
        json_write(&text, value);
        cmdline_set(cmdline, name, text.data);
    }
}

/* Yarn's Plug'n'Play has no node_modules: Node finds packages through these hooks. */
static void add_yarn_hooks(struct cmdline *cmdline)
{
    static const char *const hooks[][2] = {{"--require", ".pnp.cjs"},
                                           {"--experimental-loader", ".pnp.loader.mjs"}};
    for (size_t i = 0; i < COUNT_OF(hooks); i++) {
        const char *options = cmdline_get(cmdline, "NODE_OPTIONS");
        if (!cmdline_has_file(cmdline, hooks[i][1]) || (options && strstr(options, hooks[i][1])))
            continue;
        AUTO_FREE char *path = cmdline_path(cmdline, hooks[i][1]);
        AUTO_BUF struct buf longer = {0};
        buf_printf(&longer, "%s %s ", options ? options : "", hooks[i][0]);
        json_write_string(&longer, path, strlen(path));
        cmdline_set(cmdline, "NODE_OPTIONS", longer.data + !options);
    }
}

static void enter_package(struct unwrap *unwrap, const struct package *package, const char *manager)
{
    static const char *const fields[] = {"name", "version", "config", "engines"};
    struct cmdline *cmdline = &unwrap->cmdline;
    cmdline_enter(cmdline, package->folder);
    cmdline_set(cmdline, "npm_package_json", package->path);
    cmdline_set(cmdline, "npm_config_local_prefix", package->folder);
    for (size_t i = 0; i < COUNT_OF(fields); i++) {
        AUTO_FREE char *name = xasprintf("npm_package_%s", fields[i]);
        export_field(cmdline, name, json_object_get(package->manifest, fields[i]));
    }
    AUTO_FREE char *program = cmdline_find(cmdline, cmdline_word(cmdline, 0));
    AUTO_FREE char *node = cmdline_find(cmdline, unwrap->node ? unwrap->node : "node");
    cmdline_set(cmdline, "npm_execpath", program);
    cmdline_set(cmdline, "npm_node_execpath", node);
    cmdline_set(cmdline, "NODE", node);
    add_programs_to_path(cmdline);
    if (text_equal(manager, "yarn"))
        add_yarn_hooks(cmdline);
}

static void announce_script(struct cmdline *cmdline, const char *name, const char *text)
{
    cmdline_set(cmdline, "npm_lifecycle_event", name);
    cmdline_set(cmdline, "npm_lifecycle_script", text);
}

/* npm turns a --key=value that it does not know into a variable. */
static bool take_npm_setting(struct cmdline *cmdline, const char *flag)
{
    if (text_equal(flag, "--production") || text_equal(flag, "--omit=dev")) {
        cmdline_set(cmdline, "NODE_ENV", "production");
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
        cmdline_assign(cmdline, assignment);
    return shell_is_assignment(assignment);
}

/* Removes the manager's own flags from `index` on. */
static bool take_flags(struct unwrap *unwrap, const char *manager, size_t index)
{
    static const char *const harmless[] = {"-s", "--silent", "-q", "--quiet", "--if-present", NULL};
    static const char *const folder_flags[] = {"--prefix", "--cwd", "--dir", "-C", NULL};
    struct cmdline *cmdline = &unwrap->cmdline;
    for (;;) {
        const char *flag = cmdline_word(cmdline, index);
        if (*flag != '-' || text_equal(flag, "--") || text_equal(flag, "--run"))
            return true;
        AUTO_FREE char *key = xstrndup(flag, strcspn(flag, "="));
        const char *value = flag[strlen(key)] ? flag + strlen(key) + 1 : NULL;
        bool takes_next =
            !value && text_among(key, folder_flags) && index + 1 < cmdline->words.count;
        if (text_among(key, folder_flags))
            cmdline_enter(cmdline, value ? value : cmdline_word(cmdline, index + 1));
        else if (!text_among(flag, harmless) &&
                 !(text_equal(manager, "npm") && take_npm_setting(cmdline, flag)))
            return fail(&unwrap->obstacle,
                        "pm does not know `%s %s`; set `cwd` to the package, and leave it out",
                        manager, flag);
        cmdline_remove(cmdline, index, 1 + takes_next);
    }
}

/* Leaves the manager, the script's name, and the script's arguments. */
static bool take_own_words(struct unwrap *unwrap, const char *manager)
{
    static const char *const verbs[] = {"run", "run-script", "--run", NULL};
    struct cmdline *cmdline = &unwrap->cmdline;
    if (text_among(cmdline_word(cmdline, 1), verbs))
        cmdline_remove(cmdline, 1, 1);
    if (!take_flags(unwrap, manager, 1))
        return false;
    /* npm reads flags up to a "--"; the others pass on all that follows the script's name. */
    size_t index = 2;
    for (; text_equal(manager, "npm") && index < cmdline->words.count; index++) {
        if (!take_flags(unwrap, manager, index))
            return false;
        if (text_equal(cmdline_word(cmdline, index), "--"))
            break;
    }
    if (text_equal(cmdline_word(cmdline, index), "--") && !text_equal(manager, "pnpm"))
        cmdline_remove(cmdline, index, 1);
    return true;
}

bool unwrap_enter_package_program(struct unwrap *unwrap, size_t index)
{
    static const char *const harmless[] = {"-y", "--yes", "--no", "--no-install", "--", NULL};
    struct cmdline *cmdline = &unwrap->cmdline;
    while (text_among(cmdline_word(cmdline, index), harmless))
        index++;
    if (*cmdline_word(cmdline, index) == '-')
        return fail(&unwrap->obstacle, "pm does not know `%s %s`; name the program alone",
                    path_name(cmdline_word(cmdline, 0)), cmdline_word(cmdline, index));
    cmdline_remove(cmdline, 0, index);
    add_programs_to_path(cmdline);
    return true;
}

static bool runs_pre_scripts(const struct cmdline *cmdline, const char *manager)
{
    return !text_equal(manager, "node") &&
           !(text_equal(manager, "yarn") &&
             (cmdline_has_file(cmdline, ".yarnrc.yml") || cmdline_has_file(cmdline, ".pnp.cjs")));
}

static bool enter_script(struct unwrap *unwrap, const struct package *package, const char *manager)
{
    struct cmdline *cmdline = &unwrap->cmdline;
    const char *name = cmdline_word(cmdline, 1);
    const char *script = package_script(package, name);
    if (!script && text_equal(name, "start") && cmdline_has_file(cmdline, "server.js"))
        script = "node server.js";
    if (!script) {
        /* `yarn next start` and `pnpm next start` run a package's program. */
        AUTO_FREE char *program = text_equal(manager, "npm") ? NULL : cmdline_find(cmdline, name);
        if (program)
            return unwrap_enter_package_program(unwrap, 1);
        return fail(&unwrap->obstacle, "%s has no script \"%s\"", package->path, name);
    }
    AUTO_FREE char *pre_name = xasprintf("pre%s", name);
    const char *pre_script = package_script(package, pre_name);
    if (pre_script && *pre_script && runs_pre_scripts(cmdline, manager)) {
        announce_script(cmdline, pre_name, pre_script);
        unwrap_add_setup(unwrap, "sh", pre_script);
    }
    announce_script(cmdline, name, script);
    return unwrap_enter_line(unwrap, "sh", script, 2);
}

bool unwrap_enter_package_manager(struct unwrap *unwrap, const char *manager)
{
    struct cmdline *cmdline = &unwrap->cmdline;
    cmdline_set(cmdline, "INIT_CWD", cmdline_folder(cmdline));
    if (!take_flags(unwrap, manager, 1))
        return false;
    if (text_equal(cmdline_word(cmdline, 1), "exec"))
        return unwrap_enter_package_program(unwrap, 2);
    if (text_starts_with(cmdline_word(cmdline, 1), "workspace"))
        return fail(&unwrap->obstacle,
                    "pm does not look into workspaces; set `cwd` to the package");
    AUTO_PACKAGE struct package package = {0};
    if (!take_own_words(unwrap, manager) ||
        !package_read(&package, cmdline_folder(cmdline), &unwrap->obstacle))
        return false;
    enter_package(unwrap, &package, manager);
    return enter_script(unwrap, &package, manager);
}
