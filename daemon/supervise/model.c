#include "daemon/supervise/model.h"

#include "src/os/clock.h"

#include <sys/param.h>

struct supervisor supervisor;

static struct instance *keys, *ids, *pids;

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
    app->unsaved = app->unstored = false;
    app_mark_unstored(app);
}

static void unlist_app(struct app *app)
{
    app_mark_unsaved(app);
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
    app_mark_unstored(app);
    unlist_app(app);
    list_app(app, name);
    FOR_EACH_INSTANCE (app, instance)
        instance_mark_unsaved(instance);
}

void app_free(struct app *app)
{
    unlist_app(app);
    timer_cancel(&app->timer);
    release_drop(app->release);
    release_drop(app->reload_target);
    free(app->gate);
    free(app);
    if (!supervisor.apps)
        supervisor.next_id = 0;
}

void app_mark_unsaved(struct app *app)
{
    if (!app->unsaved)
        strlist_add(&supervisor.unsaved_apps, app->name);
    app->unsaved = true;
}

void app_mark_unstored(struct app *app)
{
    app_mark_unsaved(app);
    if (app->unstored)
        return;
    app->unstored = true;
    strlist_add(&supervisor.unstored_apps, app->name);
    supervisor.hooks->list_changed();
}

struct instance *app_find_role(const struct app *app, enum role role)
{
    struct instance *instance;
    DL_SEARCH_SCALAR(app->instances, instance, role, role);
    return instance;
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

struct instance *instance_new(struct app *app, enum role role, int id, int index, int key)
{
    struct instance *instance = xmalloc(sizeof *instance);
    *instance = (struct instance){
        .key = key ? key : supervisor.last_key + 1,
        .id = id,
        .index = index,
        .role = ROLE_RETIRING,
        .app = app,
        .life = LIFECYCLE_NEW,
        .created_at = clock_wall_ms(),
    };
    supervisor.last_key = MAX(supervisor.last_key, instance->key);
    supervisor.next_id = MAX(supervisor.next_id, id + 1);
    HASH_ADD(by_key, keys, key, sizeof key, instance);
    DL_APPEND(app->instances, instance);
    instance_set_role(instance, role);
    return instance;
}

void instance_set_role(struct instance *instance, enum role role)
{
    struct instance *primary = instance_by_id(instance->id);
    if (instance->role == ROLE_PRIMARY)
        HASH_DELETE(by_id, ids, instance);
    else if (primary && primary->successor == instance)
        primary->successor = NULL;
    if (role == ROLE_PRIMARY)
        HASH_ADD(by_id, ids, id, sizeof instance->id, instance);
    else if (role == ROLE_SUCCESSOR && primary)
        primary->successor = instance;
    instance->role = role;
    instance->app->count = 0;
    instance_mark_unsaved(instance);
}

void instance_free(struct instance *instance)
{
    instance_set_role(instance, ROLE_RETIRING);
    HASH_DELETE(by_key, keys, instance);
    DL_DELETE(instance->app->instances, instance);
    timer_cancel(&instance->timer);
    free(instance->reason);
    free(instance);
}

/* The key is a member of the process, which therefore must not be freed while it is indexed. */
void instance_index_pid(struct instance *instance)
{
    HASH_ADD_KEYPTR(by_pid, pids, &instance->process->tree.pid, sizeof(pid_t), instance);
}

void instance_unindex_pid(struct instance *instance)
{
    if (instance_by_pid(instance->process->tree.pid) == instance)
        HASH_DELETE(by_pid, pids, instance);
}

void instance_set_reason(struct instance *instance, const char *reason)
{
    char *copy = reason ? xstrdup(reason) : NULL;
    free(instance->reason);
    instance->reason = copy;
}

void instance_mark_unsaved(struct instance *instance)
{
    if (!instance->unsaved)
        intlist_add(&supervisor.unsaved_keys, instance->key);
    instance->unsaved = true;
}

struct instance *instance_by_key(int key)
{
    struct instance *instance;
    HASH_FIND(by_key, keys, &key, sizeof key, instance);
    return instance;
}

struct instance *instance_by_id(int id)
{
    struct instance *instance;
    HASH_FIND(by_id, ids, &id, sizeof id, instance);
    return instance;
}

struct instance *instance_by_pid(pid_t pid)
{
    struct instance *instance;
    HASH_FIND(by_pid, pids, &pid, sizeof pid, instance);
    return instance;
}

size_t instance_total(void)
{
    return HASH_CNT(by_id, ids);
}

bool instance_counts(const struct instance *instance)
{
    return instance->role == ROLE_PRIMARY && instance->life.goal != GOAL_REMOVE;
}

bool instance_runs_app(const struct instance *instance)
{
    return instance->role != ROLE_SETUP && instance->role != ROLE_RELAY;
}

struct release *instance_release(const struct instance *instance)
{
    const struct app *app = instance->app;
    if (instance->process)
        return instance->process->release;
    return instance->role != ROLE_PRIMARY && app->reload_target ? app->reload_target : app->release;
}

uint64_t supervisor_next_mark(enum mark_kind kind)
{
    return mark_make(supervisor.token, kind, ++supervisor.last_serial);
}
