#include "daemon/supervise/model/changes.h"

struct supervisor supervisor;

struct app *app_find(const char *name)
{
    struct app *app;
    HASH_FIND_STR(supervisor.apps, name, app);
    return app;
}

static void list_app(struct app *app, const char *name)
{
    app->name = xstrdup(name);
    HASH_ADD_KEYPTR(hh, supervisor.apps, app->name, strlen(app->name), app);
    memset(app->is_in, 0, sizeof app->is_in);
    memset(app->written, 0, sizeof app->written);
    changes_note_app(app);
}

static void unlist_app(struct app *app)
{
    changes_note_app(app);
    HASH_DEL(supervisor.apps, app);
    free(app->name);
}

struct app *app_new(const char *name, struct release *release)
{
    struct app *app = xcalloc(1, sizeof *app);
    app->release = release_hold(release);
    list_app(app, name);
    return app;
}

struct app *app_find_listed(const char *name)
{
    struct app *app = app_find(name);
    return app && app_count(app) > 0 ? app : NULL;
}

void app_rename(struct app *app, const char *name)
{
    unlist_app(app);
    list_app(app, name);
    FOR_EACH_INSTANCE (app, instance)
        instance_changed(instance);
}

void app_free(struct app *app)
{
    unlist_app(app);
    timer_cancel(&app->timer);
    release_drop(app->release);
    release_drop(app->reload_target);
    free(app->waits_for);
    free(app);
    if (!supervisor.apps)
        supervisor.next_id = 0;
}

struct instance *app_find_program(const struct app *app, enum program program)
{
    FOR_EACH_INSTANCE (app, instance)
        if (instance_program(instance) == program)
            return instance;
    return NULL;
}

int app_count(struct app *app)
{
    if (app->count == 0)
        FOR_EACH_INSTANCE (app, instance)
            app->count += instance_counts(instance);
    return app->count;
}

bool app_is_enabled(const struct app *app)
{
    FOR_EACH_INSTANCE (app, instance)
        if (instance_counts(instance) && instance->enabled)
            return true;
    return false;
}

struct intlist app_enabled_ids(const struct app *app)
{
    struct intlist ids = {0};
    FOR_EACH_INSTANCE (app, instance)
        if (instance_counts(instance) && instance->enabled)
            intlist_add(&ids, instance->id);
    intlist_sort(&ids);
    return ids;
}

uint64_t supervisor_next_mark(enum mark_kind kind)
{
    return mark_make(supervisor.token, kind, ++supervisor.last_serial);
}

struct release *app_next_release(const struct app *app)
{
    return app->reload_target ? app->reload_target : app->release;
}
