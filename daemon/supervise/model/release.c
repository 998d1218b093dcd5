#include "daemon/supervise/model/release.h"

#include "src/base/text.h"
#include "src/os/environ.h"

#include <inttypes.h>
#include <stdio.h>
#include <sys/param.h>
#include <unistd.h>

static struct caller_env *callers;
static int last_serial;

bool caller_env_is_valid(json_t *variables)
{
    const char *name;
    json_t *value;
    json_object_foreach (variables, name, value)
        if (!json_is_string(value) || strchr(name, '='))
            return false;
    return json_is_object(variables);
}

struct caller_env *caller_env_find(const char *hash)
{
    struct caller_env *caller;
    HASH_FIND_STR(callers, hash, caller);
    if (caller)
        caller->references++;
    return caller;
}

struct caller_env *caller_env_get(json_t *variables)
{
    AUTO_BUF struct buf text = {0};
    json_write(&text, variables);
    char hash[17];
    snprintf(hash, sizeof hash, "%016" PRIx64, text_hash(text.data, text.length));
    struct caller_env *caller = caller_env_find(hash);
    if (caller)
        return caller;
    caller = xcalloc(1, sizeof *caller);
    caller->references = 1;
    memcpy(caller->hash, hash, sizeof hash);
    caller->variables = json_incref(variables);
    HASH_ADD_STR(callers, hash, caller);
    return caller;
}

struct caller_env *caller_env_default(void)
{
    json_auto_t *variables = environ_to_json();
    return caller_env_get(variables);
}

void caller_env_drop(struct caller_env *caller)
{
    if (!caller || --caller->references > 0)
        return;
    HASH_DEL(callers, caller);
    json_decref(caller->variables);
    free(caller);
}

struct release *release_new(json_t *spec, struct caller_env *caller, int serial)
{
    struct release *release = xcalloc(1, sizeof *release);
    release->references = 1;
    release->serial = serial ? serial : last_serial + 1;
    last_serial = MAX(last_serial, release->serial);
    release->spec = json_incref(spec);
    release->caller = caller;
    caller->references++;
    app_config_load(&release->config, spec);
    return release;
}

struct release *release_hold(struct release *release)
{
    if (release)
        release->references++;
    return release;
}

void release_drop(struct release *release)
{
    if (!release || --release->references > 0)
        return;
    caller_env_drop(release->caller);
    json_decref(release->spec);
    launch_plan_drop(release->plan);
    free(release);
}

void release_assign(struct release **slot, struct release *release)
{
    struct release *old = *slot;
    *slot = release_hold(release);
    release_drop(old);
}

json_t *release_environment(const struct release *release, const struct launch_plan *plan)
{
    return launch_environment(&release->config, release->caller->variables,
                              plan ? plan->file_variables : NULL);
}

bool release_is_cluster(const struct release *release)
{
    return release->plan ? release->plan->launch.cluster
                         : release->config.exec_mode == EXEC_MODE_CLUSTER;
}

void release_set_plan(struct release *release, struct launch_plan *plan)
{
    if (release->plan != plan)
        release->journaled = 0;
    launch_plan_assign(&release->plan, plan);
    release->plan_is_fresh = true;
}

void release_expire_plan(struct release *release)
{
    release->plan_is_fresh = false;
}
