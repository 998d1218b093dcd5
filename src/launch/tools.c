#include "src/launch/tools.h"

#include "src/base/text.h"
#include "src/os/path.h"

#include <string.h>

#define OWN_FILE "start the server's own file"

static const struct {
    const char *name;
    const char *subcommand; /* NULL for any */
    const char *replacement;
} opaque_tools[] = {
    {"nodemon", NULL, OWN_FILE ", with `watch`"},
    {"node-dev", NULL, OWN_FILE ", with `watch`"},
    {"supervisor", NULL, OWN_FILE ", with `watch`"},
    {"ts-node-dev", NULL, "use tsx or ts-node, with `watch`"},
    {"tsnd", NULL, "use tsx or ts-node, with `watch`"},
    {"tsx", "watch", "use tsx without `watch`, and pm's `watch`"},
    {"ts-node", "--esm", "use tsx"},
    {"ts-node-esm", NULL, "use tsx"},
    {"babel-node", NULL, "start the compiled file, or use `node -r @babel/register`"},
    {"nest", NULL, "run `nest build` and start dist/main.js"},
    {"next", "dev", "run `next build` and use `next start`"},
    {"nuxi", NULL, "start .output/server/index.mjs"},
    {"nuxt", "dev", "run `nuxt build` and start .output/server/index.mjs"},
    {"nuxt", "preview", "start .output/server/index.mjs"},
    {"react-scripts", NULL, "build the app and use `pm serve`"},
    {"concurrently", NULL, "make each command an app of its own"},
    {"npm-run-all", NULL, "join the steps with &&, or make each an app of its own"},
    {"npm-run-all2", NULL, "join the steps with &&, or make each an app of its own"},
    {"run-s", NULL, "join the steps with &&"},
    {"run-p", NULL, "make each command an app of its own"},
    {"dotenv", NULL, OWN_FILE ", with `env_file`"},
    {"dotenv-cli", NULL, OWN_FILE ", with `env_file`"},
    {"dotenvx", NULL, OWN_FILE ", with `env_file`"},
    {"env-cmd", NULL, OWN_FILE ", with `env_file`"},
    {"turbo", NULL, "set `cwd` to the package and start it there"},
    {"nx", NULL, "set `cwd` to the package and start it there"},
    {"lerna", NULL, "set `cwd` to the package and start it there"},
    {"corepack", NULL, "name yarn or pnpm directly"},
    {"egg-scripts", NULL, OWN_FILE},
    {"forever", NULL, OWN_FILE},
    {"pm2", NULL, OWN_FILE},
    {"pm2-runtime", NULL, OWN_FILE},
};

bool tool_is_node(const char *path)
{
    const char *name = path_name(path);
    if (!text_starts_with(name, "node"))
        return false;
    const char *version = name + strlen("node");
    return text_equal(version, "js") || !version[strspn(version, "@-v.0123456789")];
}

bool tool_is_bun(const char *path)
{
    /* npm's package has the second name on every system. */
    return text_equal(path_name(path), "bun") || text_equal(path_name(path), "bun.exe");
}

bool tool_is_shell(const char *path)
{
    static const char *const shells[] = {"sh", "bash", "dash", NULL};
    return text_among(path_name(path), shells);
}

char *tool_name(const char *path)
{
    const char *name = path_name(path);
    const char *package = NULL;
    for (const char *at = path; (at = strstr(at, "node_modules/"));)
        package = at += strlen("node_modules/");
    if (!package || !strchr(name, '.'))
        return xstrdup(name);
    bool named_by_file = *package == '@' || *package == '.' || text_starts_with(name, "npx") ||
                         text_starts_with(name, "cross-env");
    if (!named_by_file)
        return xstrndup(package, strcspn(package, "/"));
    return text_starts_with(name, "npx") ? xstrdup("npx") : xstrndup(name, strcspn(name, "."));
}

bool tool_is_transparent(const char *name)
{
    static const char *const names[] = {"npm",       "npx", "yarn", "yarnpkg",         "pnpm",
                                        "cross-env", "tsx", "bunx", "cross-env-shell", NULL};
    return text_among(name, names);
}

const char *tool_replacement(const char *name, const char *subcommand)
{
    for (size_t i = 0; i < COUNT_OF(opaque_tools); i++)
        if (text_equal(name, opaque_tools[i].name) &&
            (!opaque_tools[i].subcommand || text_equal(subcommand, opaque_tools[i].subcommand)))
            return opaque_tools[i].replacement;
    return NULL;
}

bool tool_is_javascript(const char *path)
{
    const char *name = path_name(path);
    return tool_is_node(name) || tool_is_bun(name) || tool_is_transparent(name) ||
           tool_replacement(name, "dev") || strstr(path, "node_modules/");
}

size_t node_script_index(const struct cmdline *cmdline)
{
    static const char *const with_value[] = {
        "-r",           "--require",    "--import", "--loader", "--experimental-loader",
        "-C",           "--conditions", "--title",  "--run",    "--env-file",
        "-e",           "--eval",       "-p",       "--print",  "--env-file-if-exists",
        "--watch-path", "--tsconfig",   NULL};
    size_t index = 1;
    while (*cmdline_word(cmdline, index) == '-')
        index += 1 + text_among(cmdline_word(cmdline, index), with_value);
    return index < cmdline->words.count ? index : cmdline->words.count;
}

bool node_has_flag(const struct cmdline *cmdline, const char *prefix)
{
    for (size_t i = node_script_index(cmdline); i-- > 1;)
        if (text_starts_with(cmdline_word(cmdline, i), prefix))
            return true;
    return false;
}

bool node_is_launcher(const struct cmdline *cmdline)
{
    size_t script = node_script_index(cmdline);
    AUTO_FREE char *name = tool_name(cmdline_word(cmdline, script));
    return tool_is_transparent(name) || tool_replacement(name, cmdline_word(cmdline, script + 1)) ||
           node_has_flag(cmdline, "--watch") || node_has_flag(cmdline, "--run");
}
