#include "daemon/supervise/model/release.h"

#include "src/base/text.h"
#include "src/os/path.h"

#include <inttypes.h>
#include <stdio.h>
#include <sys/param.h>
#include <unistd.h>

static struct caller_env *callers;
static int last_serial;
static int with_dependencies;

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
    json_auto_t *variables = json_object();
    for (char **entry = environ; *entry; entry++) {
        const char *equals = strchr(*entry, '=');
        AUTO_FREE char *name = equals ? xstrndup(*entry, equals - *entry) : NULL;
        if (name)
            json_put_str(variables, name, equals + 1);
    }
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
    with_dependencies += json_array_size(release->config.depends_on) > 0;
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
    with_dependencies -= json_array_size(release->config.depends_on) > 0;
    caller_env_drop(release->caller);
    json_decref(release->spec);
    free(release->script);
    free(release->interpreter);
    free(release);
}

void release_assign(struct release **slot, struct release *release)
{
    struct release *old = *slot;
    *slot = release_hold(release);
    release_drop(old);
}

bool releases_have_dependencies(void)
{
    return with_dependencies > 0;
}

static void remember(char **slot, const char *text)
{
    if (text_equal(*slot, text))
        return;
    free(*slot);
    *slot = xstrdup(text);
}

json_t *release_resolve(struct release *release, struct launch *launch, struct strlist *warnings,
                        struct error *error)
{
    AUTO_STRLIST struct strlist unwanted = {0};
    json_auto_t *environment = launch_environment(&release->config, release->caller->variables,
                                                  warnings ? warnings : &unwanted, error);
    if (!environment || !launch_resolve(launch, &release->config, environment, error))
        return NULL;
    remember(&release->script, launch->script);
    remember(&release->interpreter, launch->interpreter);
    release->cluster = launch->cluster;
    return json_incref(environment);
}

bool release_check(struct release *release, struct strlist *warnings, struct error *error)
{
    struct launch launch;
    json_auto_t *environment = release_resolve(release, &launch, warnings, error);
    if (environment)
        launch_free(&launch);
    return environment != NULL;
}

const struct release *release_described(struct release *release)
{
    struct error ignored;
    if (!release->script && !release_check(release, NULL, &ignored)) {
        release->script = path_join(release->config.cwd, release->config.script);
        remember(&release->interpreter,
                 release->config.interpreter ? release->config.interpreter : "none");
    }
    return release;
}
