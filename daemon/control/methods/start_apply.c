/* start with `apps`, and apply: the methods that bring settings. */
#include "daemon/control/methods.h"
#include "daemon/control/validation.h"
#include "daemon/supervise/process/variables.h"
#include "daemon/supervise/reload/reload.h"
#include "src/base/text.h"
#include "src/config/spec_list.h"

static void normalize(struct command *command, json_t *app)
{
    AUTO_STRLIST struct strlist warnings = {0};
    json_array_append_new(command->gathered, spec_normalize(app, command_folder(command),
                                                            &command->errors, &warnings));
    for (size_t i = 0; i < warnings.count; i++)
        operation_notice(command->order.operation, "%s", warnings.items[i]);
}

/* Every app is checked before the first one is touched. */
static void admit_each(struct command *command, command_step_fn *step,
                       void (*then)(struct command *))
{
    if (command->errors.count > 0 ||
        !validation_check_dependencies(command->gathered, &command->errors))
        command_reject(command);
    else
        command_each(command, json_incref(command->gathered), step, then);
}

static void take_in(struct call *call, const char *why, void (*then)(struct command *))
{
    json_t *apps = json_object_get(call->params, "apps");
    if (!apps || json_array_size(apps) > APP_INSTANCES_MAX)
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
        return app_reload(&command->order, app, release, count) ? "reloaded"
               : running                                        ? "restarted"
                                                                : "started";
    if (!running || text_equal(existing, "restart")) {
        app_restart(&command->order, app, NULL, release, count);
        return running ? "restarted" : "started";
    }
    if (text_equal(existing, "add") && only_count_differs(keys)) {
        app_scale(&command->order, app, app_count(app) + count);
        return "scaled";
    }
    operation_fail(command->order.operation, app->name,
                   only_count_differs(keys)
                       ? "it is already running; use restart, or -f for more instances"
                       : "it is already running, with other settings; use --name for a second app, "
                         "or restart to change this one");
    return NULL;
}

static void start_one(struct command *command, json_t *spec)
{
    struct app *app = app_find_listed(json_get_str(spec, "name"));
    struct release *release = validation_new_release(command, spec, app);
    AUTO_STRLIST struct strlist keys = {0};
    if (validation_passes(command, release, app, app_config_instance_count(&release->config))) {
        const char *action = release->config.autostart ? "started" : "added";
        if (app) {
            spec_changed_keys(app->release->spec, spec, &keys);
            action = start_again(command, app, release, &keys);
        } else {
            app_create(&command->order, release);
        }
        if (action)
            operation_note_change(command->order.operation, release->config.name, action, &keys);
    }
    release_drop(release);
}

static void start_all(struct command *command)
{
    admit_each(command, start_one, command_finish);
}

void method_start_apps(struct call *call)
{
    static const char *const choices[] = {NULL, "refuse", "restart", "reload", "add"};
    const char *existing = json_get_str(call->params, "existing");
    for (size_t i = 0; i < COUNT_OF(choices); i++) {
        if (text_equal(existing, choices[i])) {
            take_in(call, text_equal(existing, "reload") ? "pm reload" : "pm restart", start_all);
            return;
        }
    }
    call_fail(call, RPC_INVALID_PARAMS, "\"existing\" must be refuse, restart, reload or add");
}

static bool env_file_changed(struct app *app)
{
    struct launch launch;
    struct error ignored;
    json_auto_t *environment = app->release->config.env_file
                                   ? release_resolve(app->release, &launch, NULL, &ignored)
                                   : NULL;
    if (!environment)
        return false;
    launch_free(&launch);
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
static void keep_running_with(struct app *app, json_t *spec)
{
    if (json_equal(app->release->spec, spec))
        return;
    struct release *release = release_new(spec, app->release->caller, 0);
    app_set_release(app, release);
    release_drop(release);
}

static const char *apply_changes(struct command *command, struct app *app, struct release *release,
                                 struct strlist *keys)
{
    int count = app_config_instance_count(&release->config);
    const struct release *current = app->reload_target ? app->reload_target : app->release;
    spec_changed_keys(current->spec, release->spec, keys);
    if (keys->count == 0 && env_file_changed(app))
        strlist_add(keys, "env_file");
    if (count != app_count(app) && !strlist_contains(keys, "instances"))
        strlist_add(keys, "instances");
    bool rolls = !only_count_differs(keys), scales = count != app_count(app);
    if ((rolls || scales) && !validation_passes(command, release, app, count))
        return NULL;

    if (rolls && app_is_enabled(app)) {
        bool reloads = is_dry_run(command) ? !reload_obstacle(app, release)
                                           : app_reload(&command->order, app, release, count);
        return reloads ? "reloaded" : "restarted";
    }
    if (!is_dry_run(command) && !app->reload_target)
        keep_running_with(app, release->spec);
    if (!is_dry_run(command) && scales)
        app_scale(&command->order, app, count);
    return rolls ? "updated" : scales ? "scaled" : "unchanged";
}

static void apply_one(struct command *command, json_t *spec)
{
    struct app *app = app_find_listed(json_get_str(spec, "name"));
    struct release *release = validation_new_release(command, spec, app);
    AUTO_STRLIST struct strlist keys = {0};
    const char *action = NULL;
    if (app) {
        action = apply_changes(command, app, release, &keys);
    } else if (validation_passes(command, release, NULL,
                                 app_config_instance_count(&release->config))) {
        action = release->config.autostart ? "started" : "added";
        if (!is_dry_run(command))
            app_create(&command->order, release);
    }
    if (action)
        operation_note_change(command->order.operation, release->config.name, action, &keys);
    release_drop(release);
}

static void prune(struct command *command)
{
    const char *file = json_get_str(command->call->params, "prune");
    json_auto_t *kept = file ? spec_list_names(command->gathered) : NULL;
    FOR_EACH_APP (app) {
        if (!file || json_object_get(kept, app->name) || app_count(app) == 0 ||
            !text_equal(app->release->config.config_file, file))
            continue;
        operation_note_change(command->order.operation, app->name, "deleted", NULL);
        if (!is_dry_run(command))
            app_stop(&command->order, app, NULL, INPUT_REMOVE);
    }
    command_finish(command);
}

static void apply_all(struct command *command)
{
    admit_each(command, apply_one, prune);
}

void method_apply(struct call *call)
{
    take_in(call, "pm apply", apply_all);
}
