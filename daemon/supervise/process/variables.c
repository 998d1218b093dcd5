#include "daemon/supervise/process/variables.h"

#include "daemon/io/log/log.h"
#include "daemon/supervise/monitor/app_notify.h"
#include "daemon/supervise/process/pid_file.h"
#include "src/base/text.h"
#include "src/os/home.h"

#include <inttypes.h>
#include <stdio.h>

static void put_number(json_t *environment, const char *name, int64_t value)
{
    char digits[24];
    snprintf(digits, sizeof digits, "%" PRId64, value);
    json_put_str(environment, name, digits);
}

static void put_unless_configured(json_t *environment, const struct app_config *config,
                                  const char *name, const char *value)
{
    if (!json_object_get(config->env, name) && !json_object_get(config->env_profile, name))
        json_put_str(environment, name, value);
}

static void add_paths(json_t *environment, const struct instance *instance,
                      const struct app_config *config)
{
    struct log_paths logs;
    log_paths_resolve(&logs, config, instance->id);
    json_put_str(environment, "pm_out_log_path", logs.out);
    json_put_str(environment, "pm_err_log_path", logs.error);
    log_paths_free(&logs);
    AUTO_FREE char *pid_file = pid_file_path(config, instance->id);
    json_put_str(environment, "pm_pid_path", pid_file);
    json_put_str(environment, "pm_cwd", config->cwd);
    json_put_str(environment, "PM_HOME", home_folder());
    /* Libraries take this as the sign that they run under a process manager. */
    if (!json_object_get(environment, "PM2_HOME"))
        json_put_str(environment, "PM2_HOME", home_folder());
}

static void add_identity(json_t *environment, const struct instance *instance,
                         const struct app_config *config)
{
    put_number(environment, "pm_id", instance->id);
    put_unless_configured(environment, config, "name", instance->app->name);
    put_unless_configured(environment, config, "namespace", config->namespace);
    put_number(environment, "instances", app_count(instance->app));
    put_number(environment, "restart_time", instance->life.restarts);
    put_number(environment, "pm_uptime", instance->started_at);
    put_number(environment, config->instance_var, instance->index);
    if (config->increment_var) {
        int64_t first = 0;
        const char *written = json_get_str(environment, config->increment_var);
        if (written)
            text_to_int(written, &first);
        put_number(environment, config->increment_var,
                   (int64_t)((uint64_t)first + instance->index));
    }
    char unique[40];
    snprintf(unique, sizeof unique, "%08" PRIx32 "-%04x-4000-8000-%012" PRIx64, supervisor.token,
             instance->id & 0xffff, (uint64_t)instance->created_at & 0xffffffffffff);
    json_put_str(environment, "unique_id", unique);
}

static void add_plan(json_t *environment, const struct launch_plan *plan,
                     const struct app_config *config)
{
    const struct launch *launch = &plan->launch;
    const struct credentials *credentials = &plan->credentials;
    json_put_str(environment, "pm_exec_path", launch->script);
    json_put_str(environment, "exec_mode", launch->cluster ? "cluster_mode" : "fork_mode");
    if (config->uid) {
        put_unless_configured(environment, config, "HOME",
                              credentials->home ? credentials->home : "/");
        const char *user = credentials->user ? credentials->user : config->uid;
        put_unless_configured(environment, config, "USER", user);
        put_unless_configured(environment, config, "LOGNAME", user);
    }
}

void variables_add(json_t *environment, const struct instance *instance)
{
    const struct launch_plan *plan = instance_plan(instance);
    const struct app_config *config = &instance_release(instance)->config;
    json_put_str(environment, "PWD", config->cwd);
    if (plan)
        json_object_update(environment, plan->launch.variables);
    add_identity(environment, instance, config);
    add_paths(environment, instance, config);
    if (plan)
        add_plan(environment, plan, config);
    if (instance->process && instance->process->private_port > 0)
        put_number(environment, "PORT", instance->process->private_port);
    if (config->wait_ready && instance_program(instance) != PROGRAM_SETUP)
        json_put_str(environment, "NOTIFY_SOCKET", app_notify_address());
}

json_t *variables_of(const struct instance *instance)
{
    json_t *environment = release_environment(instance_release(instance), instance_plan(instance));
    variables_add(environment, instance);
    return environment;
}

void variables_to_list(json_t *environment, struct strlist *list)
{
    const char *name;
    json_t *value;
    json_object_foreach (environment, name, value) {
        char *entry = xmalloc(strlen(name) + json_string_length(value) + 2);
        stpcpy(stpcpy(stpcpy(entry, name), "="), json_string_value(value));
        strlist_add_owned(list, entry);
    }
}

int64_t variables_hash(const json_t *environment)
{
    AUTO_BUF struct buf text = {0};
    json_write(&text, environment);
    return (int64_t)(text_hash(text.data, text.length) >> 1);
}
