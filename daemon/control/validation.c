#include "daemon/control/validation.h"

#include "src/config/spec_list.h"

static bool check(const struct app_change *change, struct app *app, struct error *error)
{
    int added = change->count - (app ? app_count(app) : 0);
    if (added > 0 && instance_total() + added > APP_INSTANCES_MAX)
        return fail(error, "a daemon has room for %d instances in all", APP_INSTANCES_MAX);
    const struct app *namesake = app_find(change->release->config.name);
    if (app && namesake && namesake != app)
        return fail(error, "cannot be renamed to %s: that name is taken", namesake->name);
    if (change->skips_resolving)
        return fail(error, "another command has just changed it; try again");
    return !change->problem || fail(error, "%s", change->problem);
}

bool validation_passes(struct command *command, const struct app_change *change, struct app *app)
{
    struct error error;
    bool passes = check(change, app, &error);
    if (!passes)
        operation_fail(command->origin.operation, change->name, error.text);
    return passes;
}

bool validation_check_dependencies(struct command *command)
{
    struct strlist *errors = &command->errors;
    json_auto_t *specs = app_changes_specs(command);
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
