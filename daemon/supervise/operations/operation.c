#include "daemon/supervise/operations/operation.h"

#include "daemon/supervise/dependencies/prerequisites.h"
#include "daemon/supervise/reconcile/reconcile.h"
#include "daemon/supervise/traffic/routing.h"
#include "daemon/supervise/triggers/watch.h"
#include "src/base/text.h"

#include <stdarg.h>

/* What one operation expects of one app. */
struct expectation {
    struct operation *operation;
    struct app *app;
    enum expected expected;
    struct intlist ids; /* sorted */
    int done_count;
    bool failed;
    struct expectation *prev, *next;         /* of the operation */
    struct expectation *app_prev, *app_next; /* of the app */
};

struct operation *operation_new(bool wait, void (*done)(void *data), void *data)
{
    struct operation *operation = xmalloc(sizeof *operation);
    *operation = (struct operation){.wait = wait,
                                    .changes = json_array(),
                                    .failures = json_array(),
                                    .notices_given = json_object(),
                                    .done = done,
                                    .data = data};
    return operation;
}

static void end_if_done(struct operation *operation)
{
    if (operation->sealed && !operation->expectations && operation->holds == 0)
        operation->done(operation->data);
}

void operation_seal(struct operation *operation)
{
    operation->sealed = true;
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

static void expectation_free(struct expectation *expectation)
{
    DL_DELETE(expectation->operation->expectations, expectation);
    DL_DELETE2(expectation->app->expectations, expectation, app_prev, app_next);
    intlist_free(&expectation->ids);
    free(expectation);
}

void operation_free(struct operation *operation)
{
    if (!operation)
        return;
    struct expectation *expectation, *next;
    DL_FOREACH_SAFE (operation->expectations, expectation, next)
        expectation_free(expectation);
    json_decref(operation->changes);
    json_decref(operation->failures);
    strlist_free(&operation->notices);
    json_decref(operation->notices_given);
    for (size_t i = 0; i < operation->release_count; i++)
        release_drop(operation->releases[i]);
    free(operation->releases);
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
    if (!operation || json_object_get(operation->notices_given, text))
        return;
    json_put_bool(operation->notices_given, text, true);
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

void operation_expect(struct operation *operation, struct app *app, enum expected expected,
                      struct intlist *ids)
{
    reconcile_app(app);
    if (!operation || ids->count == 0) {
        intlist_free(ids);
        return;
    }
    struct expectation *expectation = xmalloc(sizeof *expectation);
    *expectation = (struct expectation){operation, app, expected, *ids, .done_count = 0};
    *ids = (struct intlist){0};
    intlist_sort(&expectation->ids);
    for (size_t i = 0; i < expectation->ids.count; i++)
        intlist_add(&operation->touched, expectation->ids.items[i]);
    operation->releases =
        xreallocarray(operation->releases, operation->release_count + 1, sizeof(struct release *));
    operation->releases[operation->release_count++] = release_hold(app_next_release(app));
    operation->total += (int)expectation->ids.count;
    DL_APPEND(operation->expectations, expectation);
    DL_APPEND2(app->expectations, expectation, app_prev, app_next);
}

char *operation_progress_text(const struct operation *operation)
{
    static const char *const doing[] = {
        [EXPECT_READY] = "starting",
        [EXPECT_DOWN] = "stopping",
        [EXPECT_RELOADED] = "reloading",
        [EXPECT_STATUS] = "waiting for",
    };
    const struct expectation *expectation = operation->expectations;
    if (!expectation)
        return xstrdup("storing the list");
    if (expectation->app->waits_for)
        return xasprintf("%s %s", expectation->app->name, expectation->app->waits_for);
    return xasprintf("%s %s", doing[expectation->expected], expectation->app->name);
}

/* Only its first failure is told. NULL for a later one. */
static json_t *expectation_fail(struct expectation *expectation, const char *reason)
{
    if (expectation->failed)
        return NULL;
    expectation->failed = true;
    const struct app *app = expectation->app;
    if (expectation->expected != EXPECT_RELOADED || !app->reload_target)
        return add_failure(expectation->operation, app->name, reason);
    AUTO_FREE char *told = xasprintf(
        "%s; %s", reason,
        app->rollout.proven ? "the instances that were not replaced yet still run the old code"
                            : "the old instances were left as they were");
    return add_failure(expectation->operation, app->name, told);
}

static bool concerns(const struct expectation *expectation, const struct instance *instance)
{
    return progress_is_ended_by(expectation->expected, instance->role, &instance->life,
                                intlist_contains(&expectation->ids, instance->id),
                                instance->outdated);
}

void operations_note_failure(const struct instance *instance, const char *reason,
                             const struct strlist *last_lines)
{
    AUTO_BUF struct buf log = {0};
    for (size_t i = 0; i < last_lines->count; i++)
        buf_printf(&log, "%s\n", last_lines->items[i]);
    struct expectation *expectation;
    DL_FOREACH2 (instance->app->expectations, expectation, app_next) {
        json_t *failure =
            concerns(expectation, instance) ? expectation_fail(expectation, reason) : NULL;
        if (failure && instance->id >= 0)
            json_put_int(failure, "id", instance->id);
        if (failure)
            json_put_str(failure, "log", buf_str(&log));
    }
}

void operations_fail_all(struct app *app, enum expected expected, const char *reason)
{
    struct expectation *expectation;
    DL_FOREACH2 (app->expectations, expectation, app_next)
        if (expectation->expected == expected)
            expectation_fail(expectation, reason);
}

void operations_note_warning(const struct instance *instance, const char *text)
{
    struct expectation *expectation;
    DL_FOREACH2 (instance->app->expectations, expectation, app_next)
        if (intlist_contains(&expectation->ids, instance->id))
            operation_notice(expectation->operation, "%s (id %d) %s", instance->app->name,
                             instance->id, text);
}

static bool is_ready(struct expectation *expectation, const struct instance *instance)
{
    enum progress progress = instance
                                 ? progress_of_start(&instance->life, prerequisites_of(instance),
                                                     expectation->operation->wait)
                                 : PROGRESS_STOPPED;
    if (progress == PROGRESS_STOPPED)
        expectation_fail(expectation, "it was stopped before it was ready");
    else if (progress == PROGRESS_OVERDUE)
        expectation_fail(expectation, instance->reason);
    else if (progress == PROGRESS_PREREQUISITE_FAILED)
        expectation_fail(expectation, expectation->app->waits_for);
    return progress == PROGRESS_DONE;
}

static bool has_come_about(struct expectation *expectation, const struct instance *instance)
{
    switch (expectation->expected) {
    case EXPECT_READY:
        return is_ready(expectation, instance);
    case EXPECT_DOWN:
        return !instance || progress_of_stop(&instance->life) == PROGRESS_DONE;
    case EXPECT_RELOADED:
        return !instance || !instance->outdated;
    case EXPECT_STATUS:
        if (!instance)
            expectation_fail(expectation, "it was deleted");
        return instance &&
               text_equal(lifecycle_status(&instance->life), expectation->operation->status);
    }
    return false;
}

/* Whether processes that the user does not see, or a reload's last steps, are still to end. */
static bool has_loose_ends(const struct expectation *expectation)
{
    bool reloading = expectation->expected == EXPECT_RELOADED;
    if (!reloading && expectation->expected != EXPECT_DOWN)
        return false;
    if (routing_is_closing(expectation->app))
        return true;
    FOR_EACH_INSTANCE (expectation->app, instance)
        if (progress_has_loose_end(expectation->expected, instance->role, &instance->life,
                                   expectation->failed))
            return true;
    return reloading && expectation->app->reload_target && !expectation->failed;
}

static bool is_over(struct expectation *expectation)
{
    int done = 0;
    for (size_t i = 0; i < expectation->ids.count; i++) {
        const struct instance *instance = instance_by_id(expectation->ids.items[i]);
        done += has_come_about(expectation,
                               instance && instance->app == expectation->app ? instance : NULL);
    }
    expectation->operation->done_count += done - expectation->done_count;
    expectation->done_count = done;
    if (expectation->failed && expectation->expected != EXPECT_RELOADED)
        return true;
    if (expectation->expected == EXPECT_READY && watch_trigger_is_starting(expectation->app))
        return false;
    return (expectation->failed || done == (int)expectation->ids.count) &&
           !has_loose_ends(expectation);
}

void operations_review(struct app *app)
{
    /* An operation that is done may be freed, but only when it has no expectation left. */
    struct expectation *expectation, *next;
    DL_FOREACH_SAFE2 (app->expectations, expectation, next, app_next) {
        if (!is_over(expectation))
            continue;
        struct operation *operation = expectation->operation;
        expectation_free(expectation);
        end_if_done(operation);
    }
}
