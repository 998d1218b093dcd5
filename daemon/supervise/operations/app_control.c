#include "daemon/supervise/operations/app_control.h"

#include "daemon/supervise/dependencies/dependents.h"
#include "daemon/supervise/dependencies/prerequisites.h"
#include "daemon/supervise/events/events.h"
#include "daemon/supervise/process/prepare.h"
#include "daemon/supervise/reconcile/reconcile.h"
#include "daemon/supervise/reconcile/transition.h"
#include "daemon/supervise/reload/reload.h"
#include "src/base/text.h"

static bool is_picked(const struct instance *instance, const struct intlist *ids)
{
    return instance_counts(instance) && (!ids || intlist_contains(ids, instance->id));
}

static void touch(const struct origin *origin, const struct instance *instance)
{
    if (origin->operation)
        intlist_add(&origin->operation->touched, instance->id);
}

/* A scheduled job is only armed: it runs at its times. Returns whether there is a start to await.
 */
static bool set_going(struct instance *instance, enum input_kind kind, const char *why)
{
    instance_set_enabled(instance, true);
    reconcile_app(instance->app);
    if (instance->app->release->config.schedule)
        return false;
    if (kind == INPUT_RESTART || !lifecycle_is_running(&instance->life))
        instance_set_commanded(instance, true);
    instance_command(instance, kind, why);
    return true;
}

/* A restart for a changed file or a cron time is no reason to start more than was running. */
static bool restores(const struct origin *origin)
{
    return origin->restores || !origin->operation;
}

static void begin_start(const struct origin *origin, struct app *app, struct release *release)
{
    app->is_restoring = restores(origin);
    /* A command has just resolved it. */
    if (!origin->operation)
        release_expire_plan(release);
}

static void start_dependencies(const struct origin *origin, const struct app *app)
{
    const json_t *names = app->release->config.depends_on;
    for (size_t i = 0; i < json_array_size(names); i++) {
        struct app *needed = app_find_listed(json_string_value(json_array_get(names, i)));
        if (!needed || app_is_enabled(needed))
            continue;
        AUTO_INTLIST struct intlist dormant = {0};
        FOR_EACH_INSTANCE (needed, instance)
            if (instance->dormant)
                intlist_add(&dormant, instance->id);
        intlist_sort(&dormant);
        if (restores(origin) && dormant.count == 0)
            continue;
        operation_notice(origin->operation, "also starting %s, which %s depends on", needed->name,
                         app->name);
        app_start(origin, needed, restores(origin) ? &dormant : NULL);
    }
}

static void set_all_going(const struct origin *origin, struct app *app, const struct intlist *ids,
                          enum input_kind kind)
{
    struct intlist awaited = {0};
    begin_start(origin, app, app->release);
    FOR_EACH_INSTANCE (app, instance) {
        if (!is_picked(instance, ids))
            continue;
        touch(origin, instance);
        if (set_going(instance, kind, origin->why))
            intlist_add(&awaited, instance->id);
    }
    if (app->release->config.schedule)
        operation_notice(origin->operation, "%s runs only at the times of its schedule", app->name);
    operation_expect(origin->operation, app, EXPECT_READY, &awaited);
    start_dependencies(origin, app);
}

static bool is_down(const struct app *app)
{
    FOR_EACH_INSTANCE (app, instance)
        if (instance_is_listed(instance) && lifecycle_is_running(&instance->life))
            return false;
    return true;
}

/* Shrinking spares the lowest indexes: instance 0 is the one that runs singleton work. */
static void resize(struct app *app, int count, struct intlist *added, struct intlist *removed)
{
    AUTO_INTLIST struct intlist indexes = {0};
    FOR_EACH_INSTANCE (app, instance)
        if (instance_counts(instance))
            intlist_add(&indexes, instance->index);
    intlist_sort(&indexes);
    FOR_EACH_INSTANCE (app, instance) {
        if (instance_counts(instance) && (size_t)count < indexes.count &&
            instance->index >= indexes.items[count]) {
            intlist_add(removed, instance->id);
            instance_command(instance, INPUT_REMOVE, "scaled down");
        }
    }
    for (int index = 0, have = (int)indexes.count; have < count; index++) {
        if (intlist_contains(&indexes, index))
            continue;
        struct instance *instance = instance_new(app, ROLE_PRIMARY, supervisor.next_id, index, 0);
        instance_set_outdated(instance, app->reload_target && !app->rollout.proven);
        intlist_add(added, instance->id);
        have++;
    }
    reconcile_app(app);
}

void app_set_count(struct app *app, int count, bool enabled)
{
    AUTO_INTLIST struct intlist added = {0}, removed = {0};
    resize(app, count, &added, &removed);
    for (size_t i = 0; enabled && i < added.count; i++)
        set_going(instance_by_id(added.items[i]), INPUT_START, NULL);
}

void app_scale(const struct origin *origin, struct app *app, int count)
{
    bool enabled = app_is_enabled(app);
    AUTO_INTLIST struct intlist added = {0}, removed = {0};
    app->reload_count = 0;
    resize(app, count, &added, &removed);
    operation_expect(origin->operation, app, EXPECT_DOWN, &removed);
    if (enabled && added.count > 0)
        set_all_going(origin, app, &added, INPUT_START);
    FOR_EACH_INSTANCE (app, instance)
        touch(origin, instance);
}

void app_set_release(struct app *app, struct release *release)
{
    if (app->release == release)
        return;
    release_assign(&app->release, release);
    if (!release->plan)
        prepare_description(release);
    if (!text_equal(app->name, release->config.name)) {
        dependents_wake(app->name, 0);
        events_rename(app, release->config.name);
        app_rename(app, release->config.name);
    }
    reconcile_app(app);
}

void app_create(const struct origin *origin, struct release *release)
{
    /* An app of that name may still be on its way out. */
    struct app *app = app_find(release->config.name);
    if (!app)
        app = app_new(release->config.name, release);
    app_set_release(app, release);
    app_set_count(app, app_config_instance_count(&release->config), false);
    if (release->config.autostart)
        app_start(origin, app, NULL);
    FOR_EACH_INSTANCE (app, instance)
        touch(origin, instance);
}

void app_start(const struct origin *origin, struct app *app, const struct intlist *ids)
{
    if (is_down(app))
        setup_demand(app);
    set_all_going(origin, app, ids, INPUT_START);
}

void app_restart(const struct origin *origin, struct app *app, const struct intlist *ids,
                 struct release *release, int count)
{
    reload_cancel(app, "a restart took over");
    app_set_release(app, release);
    if (!ids || (int)ids->count == app_count(app))
        setup_demand(app);
    AUTO_INTLIST struct intlist added = {0}, removed = {0};
    if (count > 0)
        resize(app, count, &added, &removed);
    operation_expect(origin->operation, app, EXPECT_DOWN, &removed);
    set_all_going(origin, app, count > 0 ? NULL : ids, INPUT_RESTART);
}

bool app_reload(const struct origin *origin, struct app *app, struct release *release, int count)
{
    const char *obstacle = text_equal(app->name, release->config.name)
                               ? reload_obstacle(app, release)
                               : "its name changed";
    if (obstacle || is_down(app)) {
        if (!is_down(app))
            operation_notice(origin->operation, "%s was restarted, not reloaded: %s", app->name,
                             obstacle);
        app_restart(origin, app, NULL, release, count);
        return false;
    }
    begin_start(origin, app, release);
    reload_begin(app, release, NULL, count, origin->parallel, origin->why);
    struct intlist ids = {0};
    FOR_EACH_INSTANCE (app, instance)
        if (instance_counts(instance))
            intlist_add(&ids, instance->id);
    operation_expect(origin->operation, app, EXPECT_RELOADED, &ids);
    return true;
}

void app_stop(const struct origin *origin, struct app *app, const struct intlist *ids,
              enum input_kind kind)
{
    reload_cancel(app, origin->why);
    struct intlist awaited = {0};
    FOR_EACH_INSTANCE (app, instance) {
        if (!instance_is_listed(instance) || (ids && !intlist_contains(ids, instance->id)))
            continue;
        if (!supervisor.shutting_down)
            instance_set_enabled(instance, false);
        instance_command(instance, kind, origin->why);
        intlist_add(&awaited, instance->id);
    }
    operation_expect(origin->operation, app, EXPECT_DOWN, &awaited);
}

void apps_stop_for_shutdown(void)
{
    supervisor.shutting_down = true;
    FOR_EACH_APP (app)
        app_stop(&(struct origin){.why = "the daemon is shutting down"}, app, NULL, INPUT_STOP);
    reconcile_soon();
}
