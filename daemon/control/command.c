#include "daemon/control/command.h"

#include "daemon/control/app_change.h"
#include "daemon/control/instance_view.h"
#include "daemon/control/targets.h"
#include "daemon/io/log/log.h"
#include "daemon/storage/list/store.h"
#include "daemon/supervise/dependencies/prerequisites.h"
#include "daemon/supervise/events/history.h"
#include "daemon/supervise/process/log_files.h"
#include "daemon/supervise/process/pid_file.h"
#include "daemon/supervise/reconcile/reconcile.h"
#include "src/base/json_member.h"
#include "src/os/clock.h"

#define PROGRESS_MS 200

static int being_taken_in;

bool commands_are_being_taken_in(void)
{
    return being_taken_in > 0;
}

void command_begin_changes(struct command *command)
{
    command->holds_prerequisites = true;
    prerequisites_hold();
}

static void end_intake(struct command *command)
{
    being_taken_in--;
    if (command->holds_prerequisites)
        prerequisites_release();
    reconcile_soon();
}

static void command_free(struct command *command)
{
    timer_cancel(&command->progress_timer);
    operation_free(command->origin.operation);
    caller_env_drop(command->caller);
    app_changes_free(command);
    strlist_free(&command->errors);
    free(command);
}

static char *summarize(const json_t *failures)
{
    const json_t *first = json_array_get(failures, 0);
    const char *name = json_get_str(first, "name"), *reason = json_get_str(first, "reason");
    size_t more = json_array_size(failures) - 1;
    return more ? xasprintf("%s: %s (and %zu more failed)", name, reason, more)
                : xasprintf("%s: %s", name, reason);
}

static json_t *changes_that_worked(const struct operation *operation)
{
    json_auto_t *failed = json_object();
    json_t *changes = json_array(), *entry;
    size_t i;
    json_array_foreach (operation->failures, i, entry)
        json_put(failed, json_get_str(entry, "name"), json_true());
    json_array_foreach (operation->changes, i, entry)
        if (!json_object_get(failed, json_get_str(entry, "name")))
            json_array_append(changes, entry);
    return changes;
}

static void on_stored(void *data, const char *problem)
{
    struct command *command = data;
    struct operation *operation = command->origin.operation;
    json_auto_t *changes = changes_that_worked(operation);
    if (problem)
        operation_fail(operation, "pm", problem);
    AUTO_BUF struct buf outcome = {0};
    json_auto_t *notices = json_from_strlist(&operation->notices);
    intlist_sort(&operation->touched);
    buf_add_str(&outcome, "{\"instances\":");
    instance_view_write_all(&outcome, &operation->touched);
    member_json(&outcome, "changes", changes);
    member_json(&outcome, "notices", notices);
    member_json(&outcome, "failures", operation->failures);
    buf_add_char(&outcome, '}');

    struct call *call = command->call;
    AUTO_FREE char *summary =
        json_array_size(operation->failures) ? summarize(operation->failures) : NULL;
    command_free(command);
    /* What the caller has been told must outlive this daemon. */
    supervisor.hooks->commit();
    if (summary)
        call_fail_with(call, RPC_FAILED, summary, &outcome);
    else
        call_reply_text(call, &outcome);
}

static void on_synced(void *data)
{
    struct command *command = data;
    if (--command->unsynced == 0)
        store_sync(on_stored, command);
}

/* Scripts expect to find the logs, pid files and events as soon as the command has returned. */
static bool sync_files(void *data)
{
    struct command *command = data;
    const struct operation *operation = command->origin.operation;
    while (command->next < operation->release_count) {
        const struct app_config *config = &operation->releases[command->next++]->config;
        const struct app *app = app_find(config->name);
        if (app)
            log_files_create_now(app);
        command->unsynced += 2;
        log_sync(config->name, on_synced, command);
        pid_files_sync(config, on_synced, command);
        if (loop_slice_is_over())
            return false;
    }
    history_sync(on_synced, command);
    return true;
}

/* This is called in the midst of an app's review, so the reply waits until that is over. */
static void on_done(void *data)
{
    struct command *command = data;
    command->next = 0;
    command->unsynced = 1;
    loop_run_sliced(sync_files, command);
}

static void report_progress(void *data)
{
    struct command *command = data;
    const struct operation *operation = command->origin.operation;
    AUTO_FREE char *text = operation_progress_text(operation);
    json_auto_t *progress = json_object();
    json_put_int(progress, "done", operation->done_count);
    json_put_int(progress, "total", operation->total);
    json_put_str(progress, "text", text);
    if (command->call->client && !client_is_behind(command->call->client))
        call_notify(command->call, "progress", progress);
    timer_set(&command->progress_timer, clock_steady_ms() + PROGRESS_MS, report_progress, command);
}

struct command *command_new(struct call *call, const char *why)
{
    struct command *command = xcalloc(1, sizeof *command);
    json_t *env = json_object_get(call->params, "env");
    command->call = call;
    command->origin = (struct origin){
        .operation = operation_new(json_get_bool(call->params, "wait", true), on_done, command),
        .why = why,
        .parallel = (int)json_get_int(call->params, "parallel", 0),
    };
    command->caller = json_is_object(env) ? caller_env_get(env) : NULL;
    being_taken_in++;
    if (json_get_bool(call->params, "progress", false))
        timer_set(&command->progress_timer, clock_steady_ms() + PROGRESS_MS, report_progress,
                  command);
    return command;
}

bool command_is_cut_short(struct command *command)
{
    bool cut_short = supervisor.shutting_down && command->origin.why;
    if (cut_short)
        operation_fail(command->origin.operation, "pm", "the daemon began to shut down");
    return cut_short;
}

static bool take_steps(void *data)
{
    struct command *command = data;
    while (command->next < json_array_size(command->items)) {
        if (command_is_cut_short(command)) {
            command->then = command_finish;
            break;
        }
        command->step(command, json_array_get(command->items, command->next++));
        if (loop_slice_is_over())
            return false;
    }
    json_decref(command->items);
    command->then(command);
    return true;
}

void command_each(struct command *command, json_t *items, command_step_fn *step,
                  void (*then)(struct command *))
{
    command->items = items;
    command->next = 0;
    command->step = step;
    command->then = then;
    loop_run_sliced(take_steps, command);
}

void command_finish(struct command *command)
{
    end_intake(command);
    /* The disk works while the apps start. */
    store_sync(NULL, NULL);
    operation_seal(command->origin.operation);
}

void command_reject(struct command *command)
{
    AUTO_BUF struct buf message = {0};
    for (size_t i = 0; i < command->errors.count; i++)
        buf_printf(&message, "%s%s", i > 0 ? "\n" : "", command->errors.items[i]);
    struct call *call = command->call;
    end_intake(command);
    command_free(command);
    call_fail_with(call, RPC_INVALID_PARAMS, buf_str(&message), NULL);
}

void command_for_targets(struct call *call, const char *why, command_step_fn *step)
{
    json_t *selection = targets_select(call, false);
    if (!selection)
        return;
    struct command *command = command_new(call, why);
    if (why)
        command_begin_changes(command);
    command_each(command, selection, step, command_finish);
}

const char *command_folder(const struct command *command)
{
    const char *folder = json_get_str(command->call->params, "cwd");
    return folder ? folder : "/";
}

void command_each_instance(struct command *command, const json_t *selected, instance_action_fn *act)
{
    struct app *app = selected_app(selected);
    AUTO_INTLIST struct intlist some = {0};
    const struct intlist *ids = selected_ids(selected, &some);
    if (!app)
        return;
    FOR_EACH_INSTANCE (app, instance) {
        struct error error;
        if (!instance_is_listed(instance) || (ids && !intlist_contains(ids, instance->id)))
            continue;
        intlist_add(&command->origin.operation->touched, instance->id);
        if (!act(command->call->params, instance, &error))
            operation_fail(command->origin.operation, app->name, error.text);
    }
}
