#include "daemon/supervise/model/changes.h"
#include "src/os/clock.h"

#include <sys/param.h>

static struct instance *keys, *ids, *pids;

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
    if (instance_is_listed(instance))
        HASH_DELETE(by_id, ids, instance);
    else if (primary && primary->successor == instance)
        primary->successor = NULL;
    if (roles[role].listed)
        HASH_ADD(by_id, ids, id, sizeof instance->id, instance);
    else if (roles[role].on_trial && primary)
        primary->successor = instance;
    instance->role = role;
    instance->app->count = 0;
    instance_changed(instance);
    changes_note_app(instance->app);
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
    instance_changed(instance);
}

void instance_set_enabled(struct instance *instance, bool enabled)
{
    if (instance->dormant)
        instance_set_reason(instance, NULL);
    instance->enabled = enabled;
    instance->dormant = false;
    instance_changed(instance);
    changes_note_app(instance->app);
}

void instance_set_commanded(struct instance *instance, bool commanded)
{
    instance->commanded = commanded;
    instance_changed(instance);
}

void instance_set_outdated(struct instance *instance, bool outdated)
{
    instance->outdated = outdated;
    instance_changed(instance);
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

bool instance_is_listed(const struct instance *instance)
{
    return roles[instance->role].listed;
}

enum program instance_program(const struct instance *instance)
{
    return roles[instance->role].program;
}

bool instance_counts(const struct instance *instance)
{
    return instance_is_listed(instance) && instance->life.goal != GOAL_REMOVE;
}

bool instance_runs_app(const struct instance *instance)
{
    return instance_program(instance) == PROGRAM_APP;
}

struct release *instance_release(const struct instance *instance)
{
    const struct app *app = instance->app;
    if (instance->process)
        return instance->process->release;
    return !instance_is_listed(instance) && app->reload_target ? app->reload_target : app->release;
}

const struct launch_plan *instance_plan(const struct instance *instance)
{
    const struct process *process = instance->process;
    return process && process->plan ? process->plan : instance_release(instance)->plan;
}
