#include "daemon/supervise/gates.h"

#include "daemon/supervise/instance.h"
#include "daemon/supervise/operation.h"
#include "daemon/supervise/settle.h"
#include "src/base/text.h"

#include <stdarg.h>

/* Names of the apps that wait for another. */
static struct strlist waiting;

static void close_gate(struct app *app, bool failed, const char *format, ...) PRINTF_LIKE(3, 4);
static void close_gate(struct app *app, bool failed, const char *format, ...)
{
    if (app->gate)
        return;
    va_list args;
    va_start(args, format);
    app->gate = xvasprintf(format, args);
    va_end(args);
    app->gate_failed = failed;
}

static bool is_held(const struct instance *instance)
{
    return instance->gated && instance->life.phase == PHASE_QUEUED;
}

static bool is_job(const struct app *app)
{
    return !app->release->config.autorestart || app->release->config.schedule;
}

static void check_dependency(struct app *app, const char *name)
{
    const struct app *needed = app_find(name);
    if (!needed || !app_is_enabled(needed)) {
        close_gate(app, true, "waits for %s, which is %s", name, needed ? "stopped" : "not listed");
        return;
    }
    FOR_EACH_INSTANCE (needed, instance) {
        const struct lifecycle *life = &instance->life;
        bool done = life->phase == PHASE_STOPPED && life->run.finished;
        if (!instance_counts(instance) || !instance->enabled || done ||
            (life->phase == PHASE_ONLINE && !is_job(needed)))
            continue;
        bool stuck = is_held(instance) ? needed->gate_failed
                                       : life->phase < PHASE_QUEUED || life->run.overdue;
        const char *why = is_held(instance) ? needed->gate : instance->reason;
        if (stuck && why)
            close_gate(app, true, "waits for %s: %s", name, why);
        else
            close_gate(app, false, "waits for %s", name);
    }
}

static void check_dependencies(struct app *app)
{
    const struct release *release = app->reload_target ? app->reload_target : app->release;
    const json_t *names = release->config.depends_on;
    if (json_array_size(names) == 0)
        return;
    /* A command that is still being taken in may be about to restart one of them. */
    if (operations_being_taken_in())
        close_gate(app, false, "waits for the apps that it depends on");
    for (size_t i = 0; i < json_array_size(names); i++)
        check_dependency(app, json_string_value(json_array_get(names, i)));
    if (app->gate)
        strlist_add(&waiting, app->name);
}

/* Pm shares the port of a worker or a `listen` app. Any other process holds its own. */
static void check_predecessors(struct app *app)
{
    FOR_EACH_INSTANCE (app, instance) {
        const struct process *process = instance->process;
        if (process && instance->role == ROLE_PRIMARY && instance->life.phase > PHASE_ONLINE &&
            !process->cluster && !process->release->config.listen &&
            (instance->life.goal == GOAL_REMOVE || process->release != app->release))
            close_gate(app, false, "waits for the old process to end");
    }
}

static void tend_setup(struct app *app, struct instance *setup, bool anyone_held)
{
    const struct lifecycle *life = &setup->life;
    bool at_rest = life->phase < PHASE_WAITING;
    if (life->goal != GOAL_REMOVE && (at_rest || !anyone_held)) {
        if (life->run.finished && !setup->outdated)
            app->setup_due = false;
        app_mark_unsaved(app);
        AUTO_FREE char *why =
            xasprintf("its setup step %s", setup->reason ? setup->reason : "ended");
        FOR_EACH_INSTANCE (app, instance)
            if (at_rest && !life->run.finished && !setup->outdated && is_held(instance))
                instance_command(instance, EVENT_STOP, why);
        instance_command(setup, EVENT_REMOVE, "nothing waits for it any more");
    }
    if (life->phase == PHASE_WAITING)
        close_gate(app, false, "its setup step %s", setup->reason);
    else
        close_gate(app, false, "runs its setup step");
}

static bool depends_on(const struct app *app, const char *name)
{
    const json_t *names = app->release->config.depends_on;
    for (size_t i = 0; i < json_array_size(names); i++)
        if (text_equal(json_string_value(json_array_get(names, i)), name))
            return true;
    return false;
}

static bool is_being_stopped(const struct app *app)
{
    FOR_EACH_INSTANCE (app, instance)
        if (instance->process && instance->life.goal >= GOAL_STOP)
            return true;
    return false;
}

static bool dependents_are_stopping(const struct app *app)
{
    FOR_EACH_APP (other)
        if (depends_on(other, app->name) && is_being_stopped(other))
            return true;
    return false;
}

static void release_lingering(struct app *app)
{
    if (operations_being_taken_in() || dependents_are_stopping(app)) {
        strlist_add(&waiting, app->name);
        return;
    }
    FOR_EACH_INSTANCE (app, instance)
        if (instance->life.phase == PHASE_LINGERING)
            instance_apply(instance, EVENT_UNNEEDED);
}

void gates_update(struct app *app)
{
    bool had_failed = app->gate_failed;
    free(app->gate);
    app->gate = NULL;
    app->gate_failed = false;
    bool anyone_lingering = false, anyone_gated = false;
    FOR_EACH_INSTANCE (app, instance) {
        anyone_gated |= instance->gated && lifecycle_wants_to_run(&instance->life);
        anyone_lingering |= instance->life.phase == PHASE_LINGERING;
    }
    if (anyone_lingering)
        release_lingering(app);
    if (anyone_gated) {
        check_dependencies(app);
        check_predecessors(app);
    }
    if (app->gate_failed != had_failed)
        gates_recheck_waiting();
    struct instance *setup = app_find_role(app, ROLE_SETUP);
    if (setup)
        tend_setup(app, setup, anyone_gated);
    FOR_EACH_INSTANCE (app, instance)
        if (is_held(instance) && !app->gate)
            settle_instance(instance);
}

void gates_recheck_waiting(void)
{
    for (size_t i = 0; i < waiting.count; i++) {
        struct app *app = app_find(waiting.items[i]);
        if (app)
            settle_app(app);
    }
    strlist_free(&waiting);
}

bool gates_pass_setup(struct instance *instance, bool has_setup)
{
    struct app *app = instance->app;
    if (!instance->gated || !app->setup_due || !has_setup)
        return true;
    close_gate(app, false, "runs its setup step");
    instance_apply(instance_new(app, ROLE_SETUP, instance->id, instance->index, 0), EVENT_START);
    return false;
}

void gates_demand_setup(struct app *app)
{
    app->setup_due = true;
    app_mark_unsaved(app);
    /* A migration that is under way is left to finish. */
    struct instance *setup = app_find_role(app, ROLE_SETUP);
    if (setup && setup->process) {
        setup->outdated = true;
        instance_mark_unsaved(setup);
    } else if (setup) {
        instance_apply(setup, EVENT_REMOVE);
    }
}
