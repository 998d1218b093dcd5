#include "daemon/supervise/commands/operation.h"

#include "daemon/supervise/dependencies/prerequisites.h"
#include "daemon/supervise/reconcile/reconcile.h"
#include "daemon/supervise/traffic/routing.h"
#include "src/base/text.h"

#include <stdarg.h>

/* What one operation expects of one app. */
struct waiter {
    struct operation *operation;
    struct app *app;
    enum expectation expectation;
    struct intlist ids; /* sorted */
    int done_count;
    bool failed;
    struct waiter *prev, *next;         /* of the operation */
    struct waiter *app_prev, *app_next; /* of the app */
};

static int unsealed;

bool operations_being_taken_in(void)
{
    return unsealed > 0;
}

struct operation *operation_new(bool wait, void (*done)(void *data), void *data)
{
    struct operation *operation = xmalloc(sizeof *operation);
    *operation = (struct operation){.wait = wait,
                                    .changes = json_array(),
                                    .failures = json_array(),
                                    .done = done,
                                    .data = data};
    unsealed++;
    return operation;
}

static void mark_sealed(struct operation *operation)
{
    unsealed -= !operation->sealed;
    operation->sealed = true;
    prerequisites_recheck_waiting();
}

static void end_if_done(struct operation *operation)
{
    if (operation->sealed && !operation->waiters && operation->holds == 0)
        operation->done(operation->data);
}

void operation_seal(struct operation *operation)
{
    mark_sealed(operation);
    end_if_done(operation);
}

void operation_hold(struct operation *operation)
{
    operation->holds++;
}

void operation_release(struct operation *operation)
{
    operation->holds--;
    end_if_done(operation);
}

static void waiter_free(struct waiter *waiter)
{
    DL_DELETE(waiter->operation->waiters, waiter);
    DL_DELETE2(waiter->app->waiters, waiter, app_prev, app_next);
    intlist_free(&waiter->ids);
    free(waiter);
}

void operation_free(struct operation *operation)
{
    if (!operation)
        return;
    if (!operation->sealed)
        mark_sealed(operation);
    struct waiter *waiter, *next;
    DL_FOREACH_SAFE (operation->waiters, waiter, next)
        waiter_free(waiter);
    json_decref(operation->changes);
    json_decref(operation->failures);
    strlist_free(&operation->notices);
    intlist_free(&operation->touched);
    free(operation);
}

void operation_note_change(struct operation *operation, const char *name, const char *action,
                           const struct strlist *keys)
{
    if (!operation)
        return;
    json_t *change = json_object();
    json_put_str(change, "name", name);
    json_put_str(change, "action", action);
    if (keys && keys->count > 0)
        json_put(change, "keys", json_from_strlist(keys));
    json_array_append_new(operation->changes, change);
}

void operation_notice(struct operation *operation, const char *format, ...)
{
    va_list args;
    va_start(args, format);
    AUTO_FREE char *text = xvasprintf(format, args);
    va_end(args);
    if (operation && !strlist_contains(&operation->notices, text))
        strlist_add(&operation->notices, text);
}

static json_t *add_failure(struct operation *operation, const char *name, const char *reason)
{
    json_t *failure = json_object();
    json_put_str(failure, "name", name);
    json_put_str(failure, "reason", reason);
    json_array_append_new(operation->failures, failure);
    return failure;
}

void operation_fail(struct operation *operation, const char *name, const char *reason)
{
    if (operation)
        add_failure(operation, name, reason);
}

void operation_expect(struct operation *operation, struct app *app, enum expectation expectation,
                      struct intlist *ids)
{
    reconcile_app(app);
    if (!operation || ids->count == 0) {
        intlist_free(ids);
        return;
    }
    struct waiter *waiter = xmalloc(sizeof *waiter);
    *waiter = (struct waiter){operation, app, expectation, *ids, .done_count = 0};
    *ids = (struct intlist){0};
    intlist_sort(&waiter->ids);
    for (size_t i = 0; i < waiter->ids.count; i++)
        intlist_add(&operation->touched, waiter->ids.items[i]);
    operation->total += (int)waiter->ids.count;
    DL_APPEND(operation->waiters, waiter);
    DL_APPEND2(app->waiters, waiter, app_prev, app_next);
}

char *operation_progress_text(const struct operation *operation)
{
    static const char *const doing[] = {
        [EXPECT_READY] = "starting",
        [EXPECT_DOWN] = "stopping",
        [EXPECT_RELOADED] = "reloading",
        [EXPECT_STATUS] = "waiting for",
    };
    const struct waiter *waiter = operation->waiters;
    if (!waiter)
        return xstrdup("storing the list");
    if (waiter->app->waits_for)
        return xasprintf("%s %s", waiter->app->name, waiter->app->waits_for);
    return xasprintf("%s %s", doing[waiter->expectation], waiter->app->name);
}

/* Only its first failure is told. NULL for a later one. */
static json_t *waiter_fail(struct waiter *waiter, const char *reason)
{
    if (waiter->failed)
        return NULL;
    waiter->failed = true;
    const struct app *app = waiter->app;
    if (waiter->expectation != EXPECT_RELOADED || !app->reload_target)
        return add_failure(waiter->operation, app->name, reason);
    AUTO_FREE char *told = xasprintf(
        "%s; %s", reason,
        app->rollout.proven ? "the instances that were not replaced yet still run the old code"
                            : "the old instances were left as they were");
    return add_failure(waiter->operation, app->name, told);
}

static bool concerns(const struct waiter *waiter, const struct instance *instance)
{
    const struct role_traits *role = &roles[instance->role];
    if (waiter->expectation == EXPECT_RELOADED)
        return role->on_trial || role->needed || (role->listed && !instance->outdated);
    if (waiter->expectation == EXPECT_READY && role->needed)
        return true;
    bool expects_it =
        (waiter->expectation == EXPECT_DOWN) == (instance->life.phase == PHASE_KILLING);
    return waiter->expectation != EXPECT_STATUS && instance_is_listed(instance) && expects_it &&
           intlist_contains(&waiter->ids, instance->id);
}

void operations_note_failure(const struct instance *instance, const char *reason,
                             const struct strlist *last_lines)
{
    AUTO_BUF struct buf log = {0};
    for (size_t i = 0; i < last_lines->count; i++)
        buf_printf(&log, "%s\n", last_lines->items[i]);
    struct waiter *waiter;
    DL_FOREACH2 (instance->app->waiters, waiter, app_next) {
        json_t *failure = concerns(waiter, instance) ? waiter_fail(waiter, reason) : NULL;
        if (failure && instance->id >= 0)
            json_put_int(failure, "id", instance->id);
        if (failure)
            json_put_str(failure, "log", buf_str(&log));
    }
}

void operations_fail_all(struct app *app, enum expectation expectation, const char *reason)
{
    struct waiter *waiter;
    DL_FOREACH2 (app->waiters, waiter, app_next)
        if (waiter->expectation == expectation)
            waiter_fail(waiter, reason);
}

void operations_note_warning(const struct instance *instance, const char *text)
{
    struct waiter *waiter;
    DL_FOREACH2 (instance->app->waiters, waiter, app_next)
        if (intlist_contains(&waiter->ids, instance->id))
            operation_notice(waiter->operation, "%s (id %d) %s", instance->app->name, instance->id,
                             text);
}

static bool is_ready(struct waiter *waiter, const struct instance *instance)
{
    const struct lifecycle *life = instance ? &instance->life : NULL;
    bool held =
        life && life->phase == PHASE_QUEUED && instance->commanded && waiter->app->waits_for;
    if (life && (life->phase == PHASE_ONLINE ||
                 (life->phase == PHASE_STOPPED && life->run.finished && life->goal == GOAL_RUN)))
        return true;
    if (!life || !lifecycle_wants_to_run(life))
        waiter_fail(waiter, "it was stopped before it was ready");
    else if (!waiter->operation->wait)
        return life->phase == PHASE_STARTING || held;
    else if (life->phase == PHASE_STARTING && life->run.overdue)
        waiter_fail(waiter, instance->reason);
    else if (held && waiter->app->wait_failed)
        waiter_fail(waiter, waiter->app->waits_for);
    return false;
}

static bool has_come_about(struct waiter *waiter, const struct instance *instance)
{
    switch (waiter->expectation) {
    case EXPECT_READY:
        return is_ready(waiter, instance);
    case EXPECT_DOWN:
        return !instance || lifecycle_wants_to_run(&instance->life) ||
               (!instance->process && instance->life.goal != GOAL_REMOVE);
    case EXPECT_RELOADED:
        return !instance || !instance->outdated;
    case EXPECT_STATUS:
        if (!instance)
            waiter_fail(waiter, "it was deleted");
        return instance && text_equal(lifecycle_status(&instance->life), waiter->operation->status);
    }
    return false;
}

/* Whether processes that the user does not see, or a reload's last steps, are still to end. */
static bool has_loose_ends(const struct waiter *waiter)
{
    bool reloading = waiter->expectation == EXPECT_RELOADED;
    if (!reloading && waiter->expectation != EXPECT_DOWN)
        return false;
    if (routing_is_closing(waiter->app))
        return true;
    FOR_EACH_INSTANCE (waiter->app, instance) {
        const struct lifecycle *life = &instance->life;
        bool leaving = life->goal == GOAL_REMOVE || instance->role == ROLE_RETIRING_RELAY;
        bool coming = instance_is_listed(instance) && lifecycle_wants_to_run(life) &&
                      life->phase != PHASE_ONLINE;
        if ((leaving && (reloading || !instance_is_listed(instance))) ||
            (reloading && coming && !waiter->failed))
            return true;
    }
    return reloading && waiter->app->reload_target && !waiter->failed;
}

static bool is_over(struct waiter *waiter)
{
    int done = 0;
    for (size_t i = 0; i < waiter->ids.count; i++) {
        const struct instance *instance = instance_by_id(waiter->ids.items[i]);
        done += has_come_about(waiter, instance && instance->app == waiter->app ? instance : NULL);
    }
    waiter->operation->done_count += done - waiter->done_count;
    waiter->done_count = done;
    if (waiter->failed && waiter->expectation != EXPECT_RELOADED)
        return true;
    return (waiter->failed || done == (int)waiter->ids.count) && !has_loose_ends(waiter);
}

void operations_review(struct app *app)
{
    /* An operation that is done may be freed, but only when it has no waiter left. */
    struct waiter *waiter, *next;
    DL_FOREACH_SAFE2 (app->waiters, waiter, next, app_next) {
        if (!is_over(waiter))
            continue;
        struct operation *operation = waiter->operation;
        waiter_free(waiter);
        end_if_done(operation);
    }
}
