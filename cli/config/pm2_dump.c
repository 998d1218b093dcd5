#include "cli/config/pm2_dump.h"

#include "src/base/text.h"
#include "src/config/convert.h"
#include "src/os/path.h"

#include <fnmatch.h>
#include <string.h>

static bool matches_any(const char *name, const char *const *patterns)
{
    for (; *patterns; patterns++)
        if (fnmatch(*patterns, name, 0) == 0)
            return true;
    return false;
}

static const struct app_option *exact_option(const char *key)
{
    const struct app_option *option = option_find(key);
    return option && strcmp(option->key, key) == 0 ? option : NULL;
}

/* PM2's own, and those of the login session that happened to start the app. */
static bool is_transient(const char *name)
{
    static const char *const patterns[] = {"PM2_*",
                                           "pm_*",
                                           "_pm2_*",
                                           "unique_id",
                                           "updateEnv",
                                           "_",
                                           "PWD",
                                           "OLDPWD",
                                           "SHLVL",
                                           "TERM",
                                           "LS_COLORS",
                                           "SSH_*",
                                           "SUDO_*",
                                           "TMUX*",
                                           "XDG_SESSION_*",
                                           "exec_interpreter",
                                           "node_version",
                                           "NODE_CHANNEL_*",
                                           "NODE_APP_INSTANCE",
                                           NULL};
    return !text_starts_with(name, "PM2_SERVE_") && matches_any(name, patterns);
}

/* After `pm2 restart FILE`, some variables are left only among the entry's own fields. */
static json_t *variables_of(json_t *entry)
{
    json_t *variables = json_object(), *value;
    const char *name, *app_name = json_get_str(entry, "name");
    json_object_foreach (entry, name, value)
        if (json_is_string(value) && !is_transient(name) && !exact_option(name) &&
            !text_equal(name, "status") && !text_equal(name, "version"))
            json_put(variables, name, json_incref(value));
    json_object_foreach (json_object_get(entry, "env"), name, value)
        if (!json_is_object(value) && !is_transient(name))
            json_put(variables, name, json_incref(value));
    if (text_equal(json_get_str(variables, app_name), "{}"))
        json_object_del(variables, app_name);
    return variables;
}

static void add_command(json_t *app, const json_t *entry)
{
    const char *program = json_get_str(entry, "pm_exec_path");
    const json_t *args = json_object_get(entry, "args");
    const char *command = json_string_value(json_array_get(args, 1));
    if (!program)
        return;
    if (text_ends_with(program, "/API/Serve.js")) {
        json_put_str(app, "script", "serve");
    } else if (choice_index("bash|sh", path_name(program)) >= 0 && json_array_size(args) == 2 &&
               text_equal(json_string_value(json_array_get(args, 0)), "-c") && command &&
               strchr(command, ' ')) {
        json_put_str(app, "script", command);
    } else {
        json_put_str(app, "script", program);
        json_put_str(app, "interpreter", json_get_str(entry, "exec_interpreter"));
        if (json_array_size(args) > 0)
            json_put(app, "args", json_deep_copy(args));
    }
    json_put_str(app, "cwd", json_get_str(entry, "pm_cwd"));
}

static void add_settings(json_t *app, json_t *entry)
{
    static const char *const derived[] = {"name", "script",      "args",
                                          "cwd",  "interpreter", "instances",
                                          "env*", "*_file",      "append_env_to_name",
                                          NULL};
    const char *key;
    json_t *value;
    json_object_foreach (entry, key, value) {
        const struct app_option *option = exact_option(key);
        if (!option || option->type == OPTION_IGNORED || matches_any(key, derived) ||
            json_object_get(json_object_get(entry, "env"), key))
            continue;
        AUTO_FREE char *text = convert_to_text(value);
        bool is_default = text ? text_equal(text, option->fallback ? option->fallback : "false")
                               : json_array_size(value) == 0;
        if (!is_default)
            json_put(app, key, json_incref(value));
    }
}

/* Less the "-ID" that PM2 put before the extension. */
static char *without_id(const char *path, const char *extension)
{
    if (!text_ends_with(path, extension))
        return xstrdup(path);
    size_t end = strlen(path) - strlen(extension), start = end;
    while (start > 0 && strchr("0123456789", path[start - 1]))
        start--;
    if (start == end || start == 0 || path[start - 1] != '-')
        return xstrdup(path);
    return xasprintf("%.*s%s", (int)start - 1, path, extension);
}

static bool is_inside(const char *path, const char *folder)
{
    return text_starts_with(path, folder) && path[strlen(folder)] == '/';
}

/* Files in PM2's home give way to those in pm's. */
static void add_files(json_t *app, const json_t *entry, const char *pm2_home)
{
    static const char *const files[][3] = {{"pm_out_log_path", "out_file", ".log"},
                                           {"pm_err_log_path", "error_file", ".log"},
                                           {"pm_log_path", "log_file", ".log"},
                                           {"pm_pid_path", "pid_file", ".pid"}};
    const char *own_home = json_get_str(entry, "PM2_HOME");
    bool merged = json_get_bool(entry, "merge_logs", false);
    for (size_t i = 0; i < COUNT_OF(files); i++) {
        const char *path = json_get_str(entry, files[i][0]);
        if (!path)
            continue;
        if (!is_inside(path, own_home ? own_home : pm2_home)) {
            bool numbered = !merged || text_equal(files[i][2], ".pid");
            AUTO_FREE char *own = numbered ? without_id(path, files[i][2]) : xstrdup(path);
            json_put_str(app, files[i][1], own);
        } else if (text_equal(files[i][1], "log_file")) {
            json_put_bool(app, "log_file", true);
        }
    }
}

static int64_t instance_number(const json_t *entry)
{
    const char *variable = json_get_str(entry, "instance_var");
    return json_get_int(entry, variable ? variable : "NODE_APP_INSTANCE", 0);
}

static json_t *app_of(const json_t *entries, const char *pm2_home)
{
    json_t *first = json_array_get(entries, 0);
    bool stopped = true;
    for (size_t i = 0; i < json_array_size(entries); i++) {
        json_t *entry = json_array_get(entries, i);
        stopped &= text_equal(json_get_str(entry, "status"), "stopped");
        if (instance_number(entry) < instance_number(first))
            first = entry;
    }
    json_t *app = json_object();
    json_put_str(app, "name", json_get_str(first, "name"));
    add_command(app, first);
    if (json_array_size(entries) > 1)
        json_put_int(app, "instances", (int64_t)json_array_size(entries));
    add_settings(app, first);
    add_files(app, first, pm2_home);
    /* A cron job is stopped between its runs, and must go on running. */
    if (stopped && json_get_str(app, "cron_restart") && !json_get_bool(app, "autorestart", true)) {
        json_put_str(app, "schedule", json_get_str(app, "cron_restart"));
        json_object_del(app, "cron_restart");
    } else if (stopped) {
        json_put_bool(app, "autostart", false);
    }
    json_put(app, "env", variables_of(first));
    return app;
}

json_t *pm2_dump_apps(const json_t *dump, const char *pm2_home)
{
    /* PM2 lets different programs share a name. They stay apart, to be refused by name. */
    json_auto_t *groups = json_object();
    for (size_t i = 0; i < json_array_size(dump); i++) {
        json_t *entry = json_array_get(dump, i);
        if (!json_get_str(entry, "name") || json_get_bool(entry, "pmx_module", false))
            continue;
        json_auto_t *identity = json_pack("[O]", json_object_get(entry, "name"));
        json_array_append(identity, json_object_get(entry, "pm_exec_path"));
        json_array_append(identity, json_object_get(entry, "pm_cwd"));
        json_array_append(identity, json_object_get(entry, "args"));
        AUTO_BUF struct buf key = {0};
        json_write(&key, identity);
        if (!json_object_get(groups, key.data))
            json_put(groups, key.data, json_array());
        json_array_append(json_object_get(groups, key.data), entry);
    }
    json_t *apps = json_array(), *entries;
    const char *key;
    json_object_foreach (groups, key, entries)
        json_array_append_new(apps, app_of(entries, pm2_home));
    return apps;
}
