#include "daemon/supervise/commands.h"

#include "daemon/supervise/events.h"
#include "daemon/supervise/gates.h"
#include "daemon/supervise/instance.h"
#include "daemon/supervise/reload.h"
#include "daemon/supervise/settle.h"
#include "src/base/text.h"

static bool is_picked(const struct instance *instance, const struct intlist *ids)
{
    return instance_counts(instance) && (!ids || intlist_contains(ids, instance->id));
}

static void set_enabled(struct instance *instance, bool enabled)
{
    if (instance->enabled == enabled && !instance->dormant)
        return;
    instance->enabled = enabled;
    instance->dormant = false;
    instance_mark_unsaved(instance);
    app_mark_unstored(instance->app);
}

static void touch(const struct order *order, const struct instance *instance)
{
    if (order->operation)
        intlist_add(&order->operation->touched, instance->id);
}

/* A scheduled job is only armed: it runs at its times. Returns whether there is a start to await.
 */
static bool set_going(struct instance *instance, enum event event, const char *why)
{
    set_enabled(instance, true);
    settle_app(instance->app);
    if (instance->app->release->config.schedule)
        return false;
    instance->gated |= event == EVENT_RESTART || !lifecycle_is_running(&instance->life);
    instance_command(instance, event, why);
    return true;
}

static void start_dependencies(const struct order *order, const struct app *app)
{
    const json_t *names = app->release->config.depends_on;
    for (size_t i = 0; i < json_array_size(names); i++) {
        struct app *needed = app_find_listed(json_string_value(json_array_get(names, i)));
        if (!needed || app_is_enabled(needed))
            continue;
        operation_notice(order->operation, "also starting %s, which %s depends on", needed->name,
                         app->name);
        app_start(order, needed, NULL);
    }
}

static void set_all_going(const struct order *order, struct app *app, const struct intlist *ids,
                          enum event event)
{
    struct intlist awaited = {0};
    FOR_EACH_INSTANCE (app, instance) {
        if (!is_picked(instance, ids))
            continue;
        touch(order, instance);
        if (set_going(instance, event, order->why))
            intlist_add(&awaited, instance->id);
    }
    if (app->release->config.schedule)
        operation_notice(order->operation, "%s runs only at the times of its schedule", app->name);
    operation_expect(order->operation, app, EXPECT_READY, &awaited);
    start_dependencies(order, app);
}

static bool is_down(const struct app *app)
{
    FOR_EACH_INSTANCE (app, instance)
        if (instance->role == ROLE_PRIMARY && lifecycle_is_running(&instance->life))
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
            instance_command(instance, EVENT_REMOVE, "scaled down");
        }
    }
    for (int index = 0, have = (int)indexes.count; have < count; index++) {
        if (intlist_contains(&indexes, index))
            continue;
        struct instance *instance = instance_new(app, ROLE_PRIMARY, supervisor.next_id, index, 0);
        instance->outdated = app->reload_target && !app->rollout.proven;
        intlist_add(added, instance->id);
        have++;
    }
    if (added->count > 0 || removed->count > 0)
        app_mark_unstored(app);
    settle_app(app);
}

void app_set_count(struct app *app, int count, bool enabled)
{
    AUTO_INTLIST struct intlist added = {0}, removed = {0};
    resize(app, count, &added, &removed);
    for (size_t i = 0; enabled && i < added.count; i++)
        set_going(instance_by_id(added.items[i]), EVENT_START, NULL);
}

void app_scale(const struct order *order, struct app *app, int count)
{
    bool enabled = app_is_enabled(app);
    AUTO_INTLIST struct intlist added = {0}, removed = {0};
    app->reload_count = 0;
    resize(app, count, &added, &removed);
    operation_expect(order->operation, app, EXPECT_DOWN, &removed);
    if (enabled && added.count > 0)
        set_all_going(order, app, &added, EVENT_START);
    FOR_EACH_INSTANCE (app, instance)
        touch(order, instance);
}

void app_set_release(struct app *app, struct release *release)
{
    if (app->release == release)
        return;
    release_assign(&app->release, release);
    if (!text_equal(app->name, release->config.name)) {
        events_rename(app, release->config.name);
        app_rename(app, release->config.name);
    }
    app_mark_unstored(app);
    settle_app(app);
}

void app_create(const struct order *order, struct release *release)
{
    /* An app of that name may still be on its way out. */
    struct app *app = app_find(release->config.name);
    if (!app)
        app = app_new(release->config.name, release);
    app_set_release(app, release);
    app_set_count(app, app_config_instance_count(&release->config), false);
    if (release->config.autostart)
        app_start(order, app, NULL);
    FOR_EACH_INSTANCE (app, instance)
        touch(order, instance);
}

void app_start(const struct order *order, struct app *app, const struct intlist *ids)
{
    if (is_down(app))
        gates_demand_setup(app);
    set_all_going(order, app, ids, EVENT_START);
}

void app_restart(const struct order *order, struct app *app, const struct intlist *ids,
                 struct release *release, int count)
{
    reload_cancel(app, "a restart took over");
    app_set_release(app, release);
    if (!ids || (int)ids->count == app_count(app))
        gates_demand_setup(app);
    AUTO_INTLIST struct intlist added = {0}, removed = {0};
    if (count > 0)
        resize(app, count, &added, &removed);
    operation_expect(order->operation, app, EXPECT_DOWN, &removed);
    set_all_going(order, app, count > 0 ? NULL : ids, EVENT_RESTART);
}

bool app_reload(const struct order *order, struct app *app, struct release *release, int count)
{
    const char *obstacle = text_equal(app->name, release->config.name)
                               ? reload_obstacle(app, release)
                               : "its name changed";
    if (obstacle || is_down(app)) {
        if (!is_down(app))
            operation_notice(order->operation, "%s was restarted, not reloaded: %s", app->name,
                             obstacle);
        app_restart(order, app, NULL, release, count);
        return false;
    }
    reload_begin(app, release, NULL, count, order->parallel, order->why);
    struct intlist ids = {0};
    FOR_EACH_INSTANCE (app, instance)
        if (instance_counts(instance))
            intlist_add(&ids, instance->id);
    operation_expect(order->operation, app, EXPECT_RELOADED, &ids);
    return true;
}

void app_stop(const struct order *order, struct app *app, const struct intlist *ids,
              enum event event)
{
    reload_cancel(app, order->why);
    struct intlist awaited = {0};
    FOR_EACH_INSTANCE (app, instance) {
        if (instance->role != ROLE_PRIMARY || (ids && !intlist_contains(ids, instance->id)))
            continue;
        if (!supervisor.shutting_down)
            set_enabled(instance, false);
        if (event == EVENT_REMOVE)
            app_mark_unstored(app);
        instance_command(instance, event, order->why);
        intlist_add(&awaited, instance->id);
    }
    operation_expect(order->operation, app, EXPECT_DOWN, &awaited);
}

void apps_stop_for_shutdown(void)
{
    supervisor.shutting_down = true;
    FOR_EACH_APP (app)
        app_stop(&(struct order){.why = "the daemon is shutting down"}, app, NULL, EVENT_STOP);
    settle_soon();
}
