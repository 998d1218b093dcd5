/* save, resurrect and cleardump. */
#include "daemon/control/command.h"
#include "daemon/control/methods.h"
#include "daemon/control/targets.h"
#include "daemon/storage/list/durable_file.h"
#include "daemon/storage/list/list_file.h"
#include "src/os/home.h"

#include <errno.h>
#include <unistd.h>

static void on_saved(void *data, int cause)
{
    struct call *call = data;
    json_auto_t *result = call->data;
    if (cause != 0)
        call_fail(call, RPC_FAILED, "cannot write %s: %s; the last snapshot is as it was",
                  json_get_str(result, "path"), durable_strerror(cause));
    else
        call_reply(call, json_incref(result));
}

void method_save(struct call *call)
{
    AUTO_FREE char *path = home_path(SNAPSHOT_FILE_NAME);
    AUTO_BUF struct buf text = {0};
    size_t count = list_file_add_all(&text, RECORDS_SNAPSHOT);
    bool saves = count > 0 || json_get_bool(call->params, "force", false);
    call->data = json_object();
    json_put_str(call->data, "path", path);
    json_put_int(call->data, "apps", (int64_t)count);
    json_put_bool(call->data, "saved", saves);
    if (saves)
        durable_replace(path, &text, on_saved, call);
    else
        on_saved(call, 0);
}

static void on_cleared(void *call, int cause)
{
    AUTO_FREE char *path = home_path(SNAPSHOT_FILE_NAME);
    if (cause == 0)
        call_reply(call, json_true());
    else
        call_fail(call, RPC_FAILED, "cannot remove %s: %s", path, durable_strerror(cause));
}

void method_cleardump(struct call *call)
{
    AUTO_FREE char *path = home_path(SNAPSHOT_FILE_NAME);
    durable_remove(path, on_cleared, call);
}

static void start_ids(struct command *command, struct app *app, struct intlist *ids)
{
    intlist_sort(ids);
    if (ids->count > 0)
        app_start(&command->origin, app, ids);
    operation_note_change(command->origin.operation, app->name,
                          ids->count ? "started" : "unchanged", NULL);
}

/* Those that are on their way up already are awaited too. */
static void wake(struct command *command, json_t *selected)
{
    struct app *app = selected_app(selected);
    AUTO_INTLIST struct intlist ids = {0};
    if (!app)
        return;
    FOR_EACH_INSTANCE (app, instance)
        if (instance->dormant || (instance->enabled && lifecycle_is_active(&instance->life)))
            intlist_add(&ids, instance->id);
    start_ids(command, app, &ids);
}

/* A missing script is no reason to leave it out: its disk may be mounted a moment later. */
static void revive(struct command *command, json_t *entry)
{
    json_t *spec = json_object_get(entry, "spec");
    const json_t *saved = json_object_get(entry, "instances");
    struct app *app = app_find(json_get_str(spec, "name"));
    if (app && app_is_enabled(app)) {
        operation_note_change(command->origin.operation, app->name, "unchanged", NULL);
        return;
    }
    struct caller_env *caller = caller_env_get(json_object_get(entry, "env"));
    struct release *release = release_new(spec, caller, 0);
    app = app ? app : app_new(release->config.name, release);
    app_set_release(app, release);
    release_drop(release);
    caller_env_drop(caller);
    app_set_count(app, (int)json_array_size(saved), false);

    AUTO_INTLIST struct intlist stopped = {0}, ids = {0};
    for (size_t i = 0; i < json_array_size(saved); i++) {
        int id, index, enabled;
        json_unpack(json_array_get(saved, i), "[iib]", &id, &index, &enabled);
        if (!enabled)
            intlist_add(&stopped, index);
    }
    intlist_sort(&stopped);
    FOR_EACH_INSTANCE (app, instance)
        if (stopped.count < json_array_size(saved) && !intlist_contains(&stopped, instance->index))
            intlist_add(&ids, instance->id);
    start_ids(command, app, &ids);
}

static void resurrect(void *data, int cause)
{
    struct call *call = data;
    AUTO_FREE struct buf *text = call->data;
    AUTO_BUF struct buf snapshot = *text;
    AUTO_FREE char *path = home_path(SNAPSHOT_FILE_NAME);
    if (cause == ETIMEDOUT) {
        call_fail(call, RPC_FAILED, "cannot read %s: %s", path, durable_strerror(cause));
        return;
    }
    struct error notice;
    json_t *saved = list_file_take(path, &snapshot, cause, &notice);
    if (notice.text[0] && json_array_size(saved) == 0) {
        json_decref(saved);
        saved = NULL;
    }
    json_t *items = saved ? saved : targets_select(call, true);
    if (!items)
        return;
    struct command *command = command_new(call, "pm resurrect");
    command->origin.restores = true;
    command_begin_changes(command);
    if (notice.text[0])
        operation_fail(command->origin.operation, "pm", notice.text);
    command_each(command, items, saved ? revive : wake, command_finish);
}

void method_resurrect(struct call *call)
{
    AUTO_FREE char *path = home_path(SNAPSHOT_FILE_NAME);
    call->data = xcalloc(1, sizeof(struct buf));
    if (json_get_bool(call->params, "stored", false))
        resurrect(call, ENOENT);
    else
        durable_read(path, call->data, resurrect, call);
}
