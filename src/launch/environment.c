#include "src/launch/environment.h"

#include "src/base/text.h"
#include "src/config/dotenv.h"
#include "src/launch/launch.h"
#include "src/os/path.h"

#include <errno.h>
#include <inttypes.h>
#include <string.h>

/* They describe the descriptors, the supervisor or the place of the process that called pm. */
static const char *const callers_own[] = {"NODE_CHANNEL_FD", "NODE_CHANNEL_SERIALIZATION_MODE",
                                          "NODE_UNIQUE_ID",  "NODE_APP_INSTANCE",
                                          "NOTIFY_SOCKET",   "LISTEN_FDS",
                                          "LISTEN_PID",      "LISTEN_PIDFDID",
                                          "LISTEN_FDNAMES",  "WATCHDOG_PID",
                                          "WATCHDOG_USEC",   "JOURNAL_STREAM",
                                          "INVOCATION_ID",   "SYSTEMD_EXEC_PID",
                                          "MAINPID",         "MANAGERPID",
                                          "FDSTORE",         NULL};

/* What pm and PM2 tell an instance about itself. */
static const char *const instances_own[] = {
    "pm_id",        "name",      "namespace",       "exec_mode",       "instances",
    "pm_exec_path", "pm_cwd",    "pm_out_log_path", "pm_err_log_path", "pm_log_path",
    "pm_pid_path",  "pm_uptime", "restart_time",    "unique_id",       NULL};

bool environment_is_per_instance(const struct app_config *config, const char *name)
{
    return text_among(name, instances_own) || text_equal(name, config->instance_var) ||
           text_equal(name, config->increment_var);
}

static bool is_filtered(const json_t *filter, const char *name)
{
    /* Even an app that inherits nothing has to find its interpreter. */
    if (json_is_true(filter))
        return !text_equal(name, "PATH") && !text_equal(name, "HOME");
    for (size_t i = 0; i < json_array_size(filter); i++)
        if (strstr(name, json_string_value(json_array_get(filter, i))))
            return true;
    return text_equal(name, json_string_value(filter));
}

static json_t *inherit(const struct app_config *config, const json_t *caller)
{
    json_t *environment = json_object();
    bool caller_is_instance = json_object_get(caller, "pm_id");
    const char *name;
    json_t *value;
    json_object_foreach ((json_t *)caller, name, value)
        if (json_is_string(value) && !text_among(name, callers_own) &&
            !(caller_is_instance && text_among(name, instances_own)) &&
            !is_filtered(config->filter_env, name))
            json_put(environment, name, json_incref(value));
    return environment;
}

json_t *launch_read_env_files(const struct app_config *config, struct strlist *warnings,
                              struct error *error)
{
    json_auto_t *environment = json_object();
    for (size_t i = 0; i < json_array_size(config->env_file); i++) {
        AUTO_FREE char *path =
            path_join(config->cwd, json_string_value(json_array_get(config->env_file, i)));
        if (dotenv_load(path, environment, error))
            continue;
        if (errno != ENOENT)
            return NULL;
        if (warnings)
            strlist_add_owned(warnings, xasprintf("the env_file %s does not exist", path));
    }
    return json_incref(environment);
}

static void add_layer(json_t *environment, const json_t *layer)
{
    const char *name;
    json_t *value;
    json_object_foreach ((json_t *)layer, name, value)
        json_put(environment, name, json_incref(value));
}

static void add_default(json_t *environment, const char *name, const char *value)
{
    if (!json_object_get(environment, name))
        json_put_str(environment, name, value);
}

json_t *launch_environment(const struct app_config *config, const json_t *caller,
                           const json_t *from_files)
{
    json_t *environment = inherit(config, caller);
    json_put_str(environment, "PWD", config->cwd);
    add_layer(environment, from_files);
    add_layer(environment, config->env);
    add_layer(environment, config->env_profile);
    if (config->port >= 0) {
        AUTO_FREE char *port = xasprintf("%" PRId64, config->port);
        json_put_str(environment, "PORT", port);
    }
    add_default(environment, "PATH", DEFAULT_SEARCH_PATH);
    add_default(environment, "PYTHONUNBUFFERED", "1");
    return environment;
}
