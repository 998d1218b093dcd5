/* The methods that start and stop apps that are already listed. */
#include "daemon/control/methods.h"
#include "daemon/control/targets.h"
#include "daemon/control/validation.h"

/* `list` adds a change for each app that the call's targets select. */
static void change_targets(struct call *call, const char *why, command_step_fn *list,
                           void (*then)(struct command *))
{
    json_t *selection = targets_select(call, false);
    if (selection)
        command_each(command_new(call, why), selection, list, then);
}

static struct app_change *add_selected(struct command *command, json_t *selected, struct app *app,
                                       struct release *release)
{
    struct app_change *change = app_change_add(command, app->name, release);
    change->selected = json_incref(selected);
    return change;
}

static void list_start(struct command *command, json_t *selected)
{
    struct app *app = selected_listed_app(selected);
    if (app)
        add_selected(command, selected, app, release_hold(app->release));
}

static void start_one(struct command *command, struct app_change *change)
{
    struct app *app = app_find_listed(change->name);
    AUTO_INTLIST struct intlist ids = {0};
    if (!app || !validation_passes(command, change, app))
        return;
    app_start(&command->origin, app, selected_ids(change->selected, &ids));
    operation_note_change(command->origin.operation, app->name, "started", NULL);
}

static void start_all(struct command *command)
{
    app_changes_make(command, start_one, command_finish);
}

void method_start(struct call *call)
{
    change_targets(call, "pm start", list_start, start_all);
}

/* Lays the call's settings over each app's. */
static void overlay(struct command *command, json_t *selected)
{
    struct app *app = selected_listed_app(selected);
    const json_t *settings = json_object_get(command->call->params, "settings");
    if (!app)
        return;
    AUTO_STRLIST struct strlist warnings = {0};
    json_t *current = app_next_release(app)->spec;
    json_auto_t *spec =
        json_object_size(settings) == 0
            ? json_incref(current)
            : spec_overlay(current, settings, command_folder(command), &command->errors, &warnings);
    for (size_t i = 0; i < warnings.count; i++)
        operation_notice(command->origin.operation, "%s", warnings.items[i]);
    if (!spec)
        return;
    bool same =
        spec == app->release->spec && (!command->caller || command->caller == app->release->caller);
    struct app_change *change = add_selected(command, selected, app,
                                             same ? release_hold(app->release)
                                                  : app_change_new_release(command, spec, app));
    if (json_object_get(settings, "instances"))
        change->count = app_config_instance_count(&change->release->config);
}

static void renew(struct command *command, const struct app_change *change, bool reloading)
{
    struct app *app = app_find_listed(change->name);
    struct release *release = change->release;
    if (!app || !validation_passes(command, change, app))
        return;
    AUTO_INTLIST struct intlist ids = {0};
    AUTO_STRLIST struct strlist keys = {0};
    if (release != app->release)
        spec_changed_keys(app->release->spec, release->spec, &keys);
    if (reloading)
        reloading = app_reload(&command->origin, app, release, change->count);
    else
        app_restart(&command->origin, app, selected_ids(change->selected, &ids), release,
                    change->count);
    operation_note_change(command->origin.operation, app->name,
                          reloading ? "reloaded" : "restarted", &keys);
}

static void restart_one(struct command *command, struct app_change *change)
{
    renew(command, change, false);
}

static void reload_one(struct command *command, struct app_change *change)
{
    renew(command, change, true);
}

static void renew_all(struct command *command, app_change_fn *make)
{
    bool new_dependencies =
        json_object_get(json_object_get(command->call->params, "settings"), "depends_on");
    if (command->errors.count > 0 || (new_dependencies && !validation_check_dependencies(command)))
        command_reject(command);
    else
        app_changes_make(command, make, command_finish);
}

static void restart_all(struct command *command)
{
    renew_all(command, restart_one);
}

static void reload_all(struct command *command)
{
    renew_all(command, reload_one);
}

static void begin_renewal(struct call *call, const char *why, void (*then)(struct command *))
{
    json_auto_t *selection = targets_select(call, false);
    if (selection && json_array_size(selection) == 0)
        call_fail(call, RPC_NO_MATCH, "there are no apps");
    else if (selection)
        command_each(command_new(call, why), json_incref(selection), overlay, then);
}

void method_restart(struct call *call)
{
    begin_renewal(call, "pm restart", restart_all);
}

void method_reload(struct call *call)
{
    begin_renewal(call, "pm reload", reload_all);
}

static void end_selected(struct command *command, const json_t *selected, enum input_kind kind)
{
    struct app *app = selected_app(selected);
    AUTO_INTLIST struct intlist ids = {0};
    if (!app)
        return;
    app_stop(&command->origin, app, selected_ids(selected, &ids), kind);
    operation_note_change(command->origin.operation, app->name,
                          kind == INPUT_STOP ? "stopped" : "deleted", NULL);
}

static void stop_selected(struct command *command, json_t *selected)
{
    end_selected(command, selected, INPUT_STOP);
}

static void delete_selected(struct command *command, json_t *selected)
{
    end_selected(command, selected, INPUT_REMOVE);
}

void method_stop(struct call *call)
{
    command_for_targets(call, "stopped by pm stop", stop_selected);
}

void method_delete(struct call *call)
{
    command_for_targets(call, "deleted by pm delete", delete_selected);
}

static int wanted_count(const struct command *command, struct app *app)
{
    const json_t *params = command->call->params;
    return (int)json_get_int(params, "instances",
                             app_count(app) + json_get_int(params, "delta", 0));
}

static void list_scale(struct command *command, json_t *selected)
{
    struct app *app = selected_listed_app(selected);
    if (!app)
        return;
    struct app_change *change = add_selected(command, selected, app, release_hold(app->release));
    change->count = wanted_count(command, app);
    change->skips_resolving = change->count <= app_count(app);
}

static void scale_one(struct command *command, struct app_change *change)
{
    struct app *app = app_find_listed(change->name);
    if (!app)
        return;
    int now = app_count(app), count = change->count = wanted_count(command, app);
    if (count < 0) {
        AUTO_FREE char *reason = xasprintf("it has only %d instances", now);
        operation_fail(command->origin.operation, app->name, reason);
    } else if (count == 0) {
        app_stop(&command->origin, app, NULL, INPUT_REMOVE);
        operation_note_change(command->origin.operation, app->name, "deleted", NULL);
    } else if (count <= now || validation_passes(command, change, app)) {
        app_scale(&command->origin, app, count);
        operation_note_change(command->origin.operation, app->name,
                              count == now ? "unchanged" : "scaled", NULL);
    }
}

static void scale_all(struct command *command)
{
    app_changes_make(command, scale_one, command_finish);
}

void method_scale(struct call *call)
{
    json_t *params = call->params, *name = json_object_get(params, "name");
    json_put(params, "targets", json_pack("[O]", name));
    change_targets(call, "pm scale", list_scale, scale_all);
}
