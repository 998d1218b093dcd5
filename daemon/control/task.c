#include "daemon/control/task.h"

#include "daemon/control/instance_view.h"
#include "daemon/control/targets.h"
#include "daemon/persist/store.h"
#include "daemon/supervise/paperwork.h"
#include "src/base/json_member.h"
#include "src/os/clock.h"

#define PROGRESS_MS 200

static void task_free(struct task *task)
{
    timer_cancel(&task->progress_timer);
    operation_free(task->order.operation);
    caller_env_drop(task->caller);
    json_decref(task->gathered);
    strlist_free(&task->errors);
    free(task);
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
    struct task *task = data;
    struct operation *operation = task->order.operation;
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

    struct call *call = task->call;
    AUTO_FREE char *summary =
        json_array_size(operation->failures) ? summarize(operation->failures) : NULL;
    task_free(task);
    /* What the caller has been told must outlive this daemon. */
    supervisor.hooks->commit();
    if (summary)
        call_fail_with(call, RPC_FAILED, summary, &outcome);
    else
        call_reply_text(call, &outcome);
}

static bool store_and_reply(void *data)
{
    struct task *task = data;
    if (!paperwork_catch_up_to(task->paperwork_due))
        return false;
    store_sync(on_stored, task);
    return true;
}

/* This is called in the midst of an app's review, so the reply waits until that is over. */
static void on_done(void *data)
{
    struct task *task = data;
    task->paperwork_due = paperwork_total();
    chore_add(store_and_reply, task);
}

static void report_progress(void *data)
{
    struct task *task = data;
    const struct operation *operation = task->order.operation;
    AUTO_FREE char *text = operation_progress_text(operation);
    json_auto_t *progress = json_object();
    json_put_int(progress, "done", operation->done_count);
    json_put_int(progress, "total", operation->total);
    json_put_str(progress, "text", text);
    if (task->call->client && !client_is_behind(task->call->client))
        call_notify(task->call, "progress", progress);
    timer_set(&task->progress_timer, clock_steady_ms() + PROGRESS_MS, report_progress, task);
}

struct task *task_new(struct call *call, const char *why)
{
    struct task *task = xcalloc(1, sizeof *task);
    json_t *env = json_object_get(call->params, "env");
    task->call = call;
    task->order = (struct order){
        .operation = operation_new(json_get_bool(call->params, "wait", true), on_done, task),
        .why = why,
        .parallel = (int)json_get_int(call->params, "parallel", 0),
    };
    task->caller = json_is_object(env) ? caller_env_get(env) : NULL;
    task->gathered = json_array();
    if (json_get_bool(call->params, "progress", false))
        timer_set(&task->progress_timer, clock_steady_ms() + PROGRESS_MS, report_progress, task);
    return task;
}

static bool take_steps(void *data)
{
    struct task *task = data;
    while (task->next < json_array_size(task->items)) {
        if (supervisor.shutting_down && task->order.why) {
            operation_fail(task->order.operation, "pm", "the daemon began to shut down");
            task->then = task_finish;
            break;
        }
        task->step(task, json_array_get(task->items, task->next++));
        if (chore_slice_is_over())
            return false;
    }
    json_decref(task->items);
    task->then(task);
    return true;
}

void task_each(struct task *task, json_t *items, task_step_fn *step, void (*then)(struct task *))
{
    task->items = items;
    task->next = 0;
    task->step = step;
    task->then = then;
    chore_add(take_steps, task);
}

void task_finish(struct task *task)
{
    /* The disk works while the apps start. */
    store_sync(NULL, NULL);
    operation_seal(task->order.operation);
}

void task_reject(struct task *task)
{
    AUTO_BUF struct buf message = {0};
    for (size_t i = 0; i < task->errors.count; i++)
        buf_printf(&message, "%s%s", i > 0 ? "\n" : "", task->errors.items[i]);
    struct call *call = task->call;
    task_free(task);
    call_fail_with(call, RPC_INVALID_PARAMS, buf_str(&message), NULL);
}

void task_for_targets(struct call *call, const char *why, task_step_fn *step)
{
    json_t *selection = targets_select(call, false);
    if (selection)
        task_each(task_new(call, why), selection, step, task_finish);
}

const char *task_folder(const struct task *task)
{
    const char *folder = json_get_str(task->call->params, "cwd");
    return folder ? folder : "/";
}
