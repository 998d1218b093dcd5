/* start with `apps`, and apply: the methods that bring settings. */
#include "daemon/control/methods.h"
#include "daemon/control/validation.h"
#include "daemon/supervise/process/variables.h"
#include "daemon/supervise/reload/reload.h"
#include "src/base/text.h"
#include "src/config/spec_list.h"

static void normalize(struct command *command, json_t *written)
{
    AUTO_STRLIST struct strlist warnings = {0};
    json_auto_t *spec =
        spec_normalize(written, command_folder(command), &command->errors, &warnings);
    for (size_t i = 0; i < warnings.count; i++)
        operation_notice(command->origin.operation, "%s", warnings.items[i]);
    if (!spec)
        return;
    const char *name = json_get_str(spec, "name");
    struct app_change *change =
        app_change_add(command, name, app_change_new_release(command, spec, app_find_listed(name)));
    change->count = app_config_instance_count(&change->release->config);
}

/* Every app is checked before the first one is touched. */
static void make_if_valid(struct command *command, app_change_fn *make,
                          void (*then)(struct command *))
{
    if (command->errors.count > 0 || !validation_check_dependencies(command))
        command_reject(command);
    else
        app_changes_make(command, make, then);
}

static void take_in(struct call *call, const char *why, void (*then)(struct command *))
{
    json_t *apps = json_object_get(call->params, "apps");
    if (json_array_size(apps) > APP_INSTANCES_MAX)
        call_fail(call, RPC_INVALID_PARAMS, "\"apps\" must list up to %d apps", APP_INSTANCES_MAX);
    else
        command_each(command_new(call, why), json_incref(apps), normalize, then);
}

static bool is_running(const struct app *app)
{
    FOR_EACH_INSTANCE (app, instance)
        if (instance_is_listed(instance) && lifecycle_wants_to_run(&instance->life) &&
            instance->life.phase != PHASE_WAITING)
            return true;
    return false;
}

static bool only_count_differs(const struct strlist *keys)
{
    return keys->count == 0 || (keys->count == 1 && text_equal(keys->items[0], "instances"));
}

/* Returns the action, or NULL after a refusal. */
static const char *start_again(struct command *command, struct app *app, struct release *release,
                               const struct strlist *keys)
{
    const char *existing = json_get_str(command->call->params, "existing");
    int count = app_config_instance_count(&release->config);
    bool running = is_running(app);
    if (text_equal(existing, "reload"))
        return app_reload(&command->origin, app, release, count) ? "reloaded"
               : running                                         ? "restarted"
                                                                 : "started";
    if (!running || text_equal(existing, "restart")) {
        app_restart(&command->origin, app, NULL, release, count);
        return running ? "restarted" : "started";
    }
    if (text_equal(existing, "add") && only_count_differs(keys)) {
        app_scale(&command->origin, app, app_count(app) + count);
        return "scaled";
    }
    operation_fail(command->origin.operation, app->name,
                   only_count_differs(keys)
                       ? "it is already running; use restart, or -f for more instances"
                       : "it is already running, with other settings; use --name for a second app, "
                         "or restart to change this one");
    return NULL;
}

static void start_one(struct command *command, struct app_change *change)
{
    struct app *app = app_find_listed(change->name);
    struct release *release = change->release;
    if (!validation_passes(command, change, app))
        return;
    AUTO_STRLIST struct strlist keys = {0};
    const char *action = release->config.autostart ? "started" : "added";
    if (app) {
        spec_changed_keys(app->release->spec, release->spec, &keys);
        action = start_again(command, app, release, &keys);
    } else {
        app_create(&command->origin, release);
    }
    if (action)
        operation_note_change(command->origin.operation, change->name, action, &keys);
}

static void start_all(struct command *command)
{
    make_if_valid(command, start_one, command_finish);
}

void method_start_apps(struct call *call)
{
    bool reloads = text_equal(json_get_str(call->params, "existing"), "reload");
    take_in(call, reloads ? "pm reload" : "pm restart", start_all);
}

/* `plan` has just been read from the same files. */
static bool env_file_changed(struct app *app, const struct launch_plan *plan)
{
    if (!plan || !plan->file_variables)
        return false;
    json_auto_t *environment = release_environment(app->release, plan);
    int64_t hash = variables_hash(environment);
    FOR_EACH_INSTANCE (app, instance)
        if (instance_counts(instance) && instance->process && instance->process->env_hash != hash)
            return true;
    return false;
}

static bool is_dry_run(const struct command *command)
{
    return json_get_bool(command->call->params, "dry_run", false);
}

/* Changes that need no restart keep the stored caller's environment. */
static void keep_running_with(struct app *app, const struct release *wanted)
{
    if (json_equal(app->release->spec, wanted->spec))
        return;
    struct release *release = release_new(wanted->spec, app->release->caller, 0);
    launch_plan_assign(&release->plan, wanted->plan);
    app_set_release(app, release);
    release_drop(release);
}

static const char *apply_changes(struct command *command, struct app *app,
                                 const struct app_change *change, struct strlist *keys)
{
    struct release *release = change->release;
    int count = change->count;
    if (!json_equal(app_next_release(app)->spec, release->spec))
        spec_changed_keys(app_next_release(app)->spec, release->spec, keys);
    if (keys->count == 0 && env_file_changed(app, release->plan))
        strlist_add(keys, "env_file");
    if (count != app_count(app) && !strlist_contains(keys, "instances"))
        strlist_add(keys, "instances");
    bool rolls = !only_count_differs(keys), scales = count != app_count(app);
    if ((rolls || scales) && !validation_passes(command, change, app))
        return NULL;

    if (rolls && app_is_enabled(app)) {
        bool reloads = is_dry_run(command) ? !reload_obstacle(app, release)
                                           : app_reload(&command->origin, app, release, count);
        return reloads ? "reloaded" : "restarted";
    }
    if (!is_dry_run(command) && !app->reload_target)
        keep_running_with(app, release);
    if (!is_dry_run(command) && scales)
        app_scale(&command->origin, app, count);
    return rolls ? "updated" : scales ? "scaled" : "unchanged";
}

static void apply_one(struct command *command, struct app_change *change)
{
    struct app *app = app_find_listed(change->name);
    AUTO_STRLIST struct strlist keys = {0};
    const char *action = NULL;
    if (app) {
        action = apply_changes(command, app, change, &keys);
    } else if (validation_passes(command, change, NULL)) {
        action = change->release->config.autostart ? "started" : "added";
        if (!is_dry_run(command))
            app_create(&command->origin, change->release);
    }
    if (action)
        operation_note_change(command->origin.operation, change->name, action, &keys);
}

static void prune(struct command *command)
{
    const char *file = json_get_str(command->call->params, "prune");
    json_auto_t *specs = app_changes_specs(command);
    json_auto_t *kept = file ? spec_list_names(specs) : NULL;
    FOR_EACH_APP (app) {
        if (!file || json_object_get(kept, app->name) || app_count(app) == 0 ||
            !text_equal(app->release->config.config_file, file))
            continue;
        operation_note_change(command->origin.operation, app->name, "deleted", NULL);
        if (!is_dry_run(command))
            app_stop(&command->origin, app, NULL, INPUT_REMOVE);
    }
    command_finish(command);
}

static void apply_all(struct command *command)
{
    /* The daemon's own is the one at boot. */
    command->origin.restores = !command->call->client;
    struct app_change *change;
    DL_FOREACH (command->changes, change) {
        struct app *app = app_find_listed(change->name);
        change->skips_resolving = app && change->count == app_count(app) &&
                                  !change->release->config.env_file &&
                                  json_equal(app_next_release(app)->spec, change->release->spec);
    }
    make_if_valid(command, apply_one, prune);
}

void method_apply(struct call *call)
{
    take_in(call, "pm apply", apply_all);
}
