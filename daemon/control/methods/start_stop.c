/* The methods that start and stop apps that are already listed. */
#include "daemon/control/methods.h"
#include "daemon/control/targets.h"
#include "daemon/control/validation.h"

static void start_selected(struct command *command, json_t *selected)
{
    struct app *app = selected_listed_app(selected);
    AUTO_INTLIST struct intlist ids = {0};
    if (!app || !validation_passes(command, app->release, app, 0))
        return;
    app_start(&command->order, app, selected_ids(selected, &ids));
    operation_note_change(command->order.operation, app->name, "started", NULL);
}

void method_start(struct call *call)
{
    if (json_object_get(call->params, "apps"))
        method_start_apps(call);
    else
        command_for_targets(call, "pm start", start_selected);
}

/* Lays the call's settings over each app's. It gathers {selected, spec}. */
static void overlay(struct command *command, json_t *selected)
{
    struct app *app = selected_listed_app(selected);
    const json_t *settings = json_object_get(command->call->params, "settings");
    if (!app)
        return;
    AUTO_STRLIST struct strlist warnings = {0};
    json_t *current = (app->reload_target ? app->reload_target : app->release)->spec;
    json_t *spec =
        json_object_size(settings) == 0
            ? json_incref(current)
            : spec_overlay(current, settings, command_folder(command), &command->errors, &warnings);
    for (size_t i = 0; i < warnings.count; i++)
        operation_notice(command->order.operation, "%s", warnings.items[i]);
    if (spec)
        json_array_append_new(command->gathered,
                              json_pack("{s:O,s:o}", "selected", selected, "spec", spec));
}

static void renew(struct command *command, const json_t *item, bool reloading)
{
    const json_t *selected = json_object_get(item, "selected");
    json_t *spec = json_object_get(item, "spec");
    struct app *app = selected_listed_app(selected);
    if (!app)
        return;
    AUTO_INTLIST struct intlist ids = {0};
    AUTO_STRLIST struct strlist keys = {0};
    bool same =
        spec == app->release->spec && (!command->caller || command->caller == app->release->caller);
    struct release *release =
        same ? release_hold(app->release) : validation_new_release(command, spec, app);
    bool recount = json_object_get(json_object_get(command->call->params, "settings"), "instances");
    int count = recount ? app_config_instance_count(&release->config) : 0;
    if (!same)
        spec_changed_keys(app->release->spec, spec, &keys);
    if (validation_passes(command, release, app, count)) {
        if (reloading)
            reloading = app_reload(&command->order, app, release, count);
        else
            app_restart(&command->order, app, selected_ids(selected, &ids), release, count);
        operation_note_change(command->order.operation, app->name,
                              reloading ? "reloaded" : "restarted", &keys);
    }
    release_drop(release);
}

static void restart_one(struct command *command, json_t *item)
{
    renew(command, item, false);
}

static void reload_one(struct command *command, json_t *item)
{
    renew(command, item, true);
}

static void renew_all(struct command *command, command_step_fn *step)
{
    json_auto_t *specs = json_array();
    if (json_object_get(json_object_get(command->call->params, "settings"), "depends_on"))
        for (size_t i = 0; i < json_array_size(command->gathered); i++)
            json_array_append(specs, json_object_get(json_array_get(command->gathered, i), "spec"));
    if (command->errors.count > 0 || !validation_check_dependencies(specs, &command->errors))
        command_reject(command);
    else
        command_each(command, json_incref(command->gathered), step, command_finish);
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

static void end_selected(struct command *command, const json_t *selected, enum input_kind event)
{
    struct app *app = selected_app(selected);
    AUTO_INTLIST struct intlist ids = {0};
    if (!app)
        return;
    app_stop(&command->order, app, selected_ids(selected, &ids), event);
    operation_note_change(command->order.operation, app->name,
                          event == INPUT_STOP ? "stopped" : "deleted", NULL);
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

static void scale_selected(struct command *command, json_t *selected)
{
    struct app *app = selected_listed_app(selected);
    const json_t *params = command->call->params;
    if (!app)
        return;
    int now = app_count(app);
    int count = (int)json_get_int(params, "instances", now + json_get_int(params, "delta", 0));
    if (count < 0) {
        AUTO_FREE char *reason = xasprintf("it has only %d instances", now);
        operation_fail(command->order.operation, app->name, reason);
    } else if (count == 0) {
        app_stop(&command->order, app, NULL, INPUT_REMOVE);
        operation_note_change(command->order.operation, app->name, "deleted", NULL);
    } else if (count <= now || validation_passes(command, app->release, app, count)) {
        app_scale(&command->order, app, count);
        operation_note_change(command->order.operation, app->name,
                              count == now ? "unchanged" : "scaled", NULL);
    }
}

void method_scale(struct call *call)
{
    json_t *params = call->params, *name = json_object_get(params, "name");
    if (!name || !json_object_get(params, "instances") == !json_object_get(params, "delta")) {
        call_fail(call, RPC_INVALID_PARAMS, "give \"name\", and either \"instances\" or \"delta\"");
        return;
    }
    json_put(params, "targets", json_pack("[O]", name));
    command_for_targets(call, "pm scale", scale_selected);
}
