#include "daemon/control/app_change.h"

#include "daemon/supervise/process/resolve.h"

struct app_change_run {
    struct command *command;
    app_change_fn *make;
    void (*then)(struct command *command);
    struct app_change *next;
    size_t unresolved;
};

struct app_change *app_change_add(struct command *command, const char *name,
                                  struct release *release)
{
    struct app_change *change = xmalloc(sizeof *change);
    *change = (struct app_change){.name = xstrdup(name), .release = release};
    DL_APPEND(command->changes, change);
    return change;
}

struct release *app_change_new_release(const struct command *command, json_t *spec,
                                       const struct app *app)
{
    if (command->caller || app)
        return release_new(spec, command->caller ? command->caller : app->release->caller, 0);
    struct caller_env *own = caller_env_default();
    struct release *release = release_new(spec, own, 0);
    caller_env_drop(own);
    return release;
}

json_t *app_changes_specs(const struct command *command)
{
    json_t *specs = json_array();
    const struct app_change *change;
    DL_FOREACH (command->changes, change)
        json_array_append(specs, change->release->spec);
    return specs;
}

static bool make_some(void *data)
{
    struct app_change_run *run = data;
    while (run->next && !command_is_cut_short(run->command)) {
        run->make(run->command, run->next);
        run->next = run->next->next;
        if (loop_slice_is_over())
            return false;
    }
    (run->next ? command_finish : run->then)(run->command);
    free(run);
    return true;
}

static void count_resolved(struct app_change_run *run)
{
    if (--run->unresolved > 0)
        return;
    run->next = run->command->changes;
    command_begin_changes(run->command);
    loop_run_sliced(make_some, run);
}

static void on_resolved(void *data, const char *problem, const struct strlist *warnings)
{
    struct app_change *change = data;
    change->problem = problem ? xstrdup(problem) : NULL;
    for (size_t i = 0; i < warnings->count; i++)
        operation_notice(change->run->command->origin.operation, "%s: %s", change->name,
                         warnings->items[i]);
    count_resolved(change->run);
}

static bool resolve_some(void *data)
{
    struct app_change_run *run = data;
    while (run->next) {
        struct app_change *change = run->next;
        run->next = change->next;
        change->run = run;
        if (change->skips_resolving)
            continue;
        run->unresolved++;
        resolve_release(change->release, change->count, on_resolved, change);
        if (loop_slice_is_over())
            return false;
    }
    count_resolved(run);
    return true;
}

void app_changes_make(struct command *command, app_change_fn *make, void (*then)(struct command *))
{
    struct app_change_run *run = xmalloc(sizeof *run);
    *run = (struct app_change_run){command, make, then, command->changes, .unresolved = 1};
    loop_run_sliced(resolve_some, run);
}

void app_changes_free(struct command *command)
{
    struct app_change *change, *next;
    DL_FOREACH_SAFE (command->changes, change, next) {
        free(change->name);
        json_decref(change->selected);
        release_drop(change->release);
        free(change->problem);
        free(change);
    }
}
