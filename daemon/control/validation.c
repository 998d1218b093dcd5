#include "daemon/control/validation.h"

#include "daemon/proc/credentials.h"
#include "src/config/spec_list.h"

struct release *validation_new_release(const struct command *command, json_t *spec,
                                       const struct app *app)
{
    if (command->caller || app)
        return release_new(spec, command->caller ? command->caller : app->release->caller, 0);
    struct caller_env *own = caller_env_default();
    struct release *release = release_new(spec, own, 0);
    caller_env_drop(own);
    return release;
}

static bool check(struct release *release, struct app *app, int count, struct strlist *warnings,
                  struct error *error)
{
    int added = count - (app ? app_count(app) : 0);
    if (added > 0 && instance_total() + added > APP_INSTANCES_MAX)
        return fail(error, "a daemon has room for %d instances in all", APP_INSTANCES_MAX);
    const struct app *namesake = app_find(release->config.name);
    if (app && namesake && namesake != app)
        return fail(error, "cannot be renamed to %s: that name is taken", namesake->name);
    struct credentials credentials;
    if (!credentials_resolve(&credentials, release->config.uid, release->config.gid, error))
        return false;
    credentials_free(&credentials);
    /* A command that runs as one instance may be refused as several, and `scale` sets no key. */
    int64_t as_written = release->config.instances;
    release->config.instances = count > 0 ? count : as_written;
    bool runs = release_check(release, warnings, error);
    release->config.instances = as_written;
    return runs;
}

bool validation_passes(struct command *command, struct release *release, struct app *app, int count)
{
    const char *name = app ? app->name : release->config.name;
    AUTO_STRLIST struct strlist warnings = {0};
    struct error error;
    bool passes = check(release, app, count, &warnings, &error);
    for (size_t i = 0; i < warnings.count; i++)
        operation_notice(command->order.operation, "%s: %s", name, warnings.items[i]);
    if (!passes)
        operation_fail(command->order.operation, name, error.text);
    return passes;
}

bool validation_check_dependencies(const json_t *specs, struct strlist *errors)
{
    json_auto_t *all = json_copy((json_t *)specs), *names = spec_list_names(specs);
    bool any = false;
    for (size_t i = 0; i < json_array_size(specs); i++) {
        const json_t *spec = json_array_get(specs, i), *needs = json_object_get(spec, "depends_on");
        for (size_t n = 0; n < json_array_size(needs); n++, any = true) {
            const char *needed = json_string_value(json_array_get(needs, n));
            if (!json_object_get(names, needed) && !app_find(needed))
                strlist_add_owned(errors, xasprintf("%s: depends_on: there is no app named '%s'",
                                                    json_get_str(spec, "name"), needed));
        }
    }
    FOR_EACH_APP (app)
        if (any && !json_object_get(names, app->name))
            json_array_append(all, app->release->spec);
    return errors->count == 0 && spec_list_check(all, errors);
}
