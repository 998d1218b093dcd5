#include "daemon/supervise/triggers/memory_limit.h"

#include "daemon/decisions/memory_limit.h"
#include "daemon/supervise/monitor/sampler.h"
#include "daemon/supervise/reconcile/reconcile.h"
#include "daemon/supervise/reconcile/transition.h"
#include "daemon/supervise/reload/reload.h"
#include "daemon/supervise/triggers/limit.h"
#include "src/os/clock.h"

#include <inttypes.h>
#include <sys/param.h>

/* Kept by id, which a reload hands on. Only an instance that has been over the limit has one. */
struct memory_record {
    int id;
    int64_t limit;
    struct memory_restarts restarts;
    UT_hash_handle hh;
};

static const struct {
    const char *name;
    size_t offset;
} saved_members[] = {
    {"limit", offsetof(struct memory_record, limit)},
    {"total", offsetof(struct memory_record, restarts.total)},
    {"in_a_row", offsetof(struct memory_record, restarts.in_a_row)},
    {"last_at", offsetof(struct memory_record, restarts.last_at)},
    {"last_run", offsetof(struct memory_record, restarts.last_run)},
    {"start_after", offsetof(struct memory_record, restarts.start_after)},
    {"excess_run", offsetof(struct memory_record, restarts.excess_run)},
    {"excess_bytes", offsetof(struct memory_record, restarts.excess_bytes)},
};

static int64_t *saved_member(struct memory_record *record, size_t index)
{
    return (int64_t *)((char *)record + saved_members[index].offset);
}

static struct memory_record *find_record(const struct instance *instance)
{
    const struct limit_trigger *trigger = instance->app->limit_trigger;
    struct memory_record *record = NULL;
    if (trigger && instance_is_listed(instance))
        HASH_FIND_INT(trigger->memory_records, &instance->id, record);
    return record;
}

static struct memory_record *add_record(struct app *app, int id, int64_t limit)
{
    struct memory_record *record = xcalloc(1, sizeof *record);
    record->id = id;
    record->limit = limit;
    HASH_ADD_INT(app->limit_trigger->memory_records, id, record);
    return record;
}

static void remove_record(struct app *app, struct memory_record *record)
{
    HASH_DEL(app->limit_trigger->memory_records, record);
    free(record);
}

/* 0 if no limit applies to it at the moment. */
static int64_t limit_of(const struct instance *instance)
{
    const struct app *app = instance->app;
    bool applies = app->limit_trigger && !app->reload_target && instance_is_listed(instance) &&
                   lifecycle_is_running(&instance->life);
    return applies ? app->release->config.max_memory_restart : 0;
}

static struct memory_check check_of(const struct instance *instance, int64_t now, int64_t used)
{
    return (struct memory_check){
        .now = now,
        .run = instance->life.run.started_at,
        .starting = instance->life.phase == PHASE_STARTING,
        .used = used,
        .limit = limit_of(instance),
    };
}

static void enforce(struct instance *instance, int64_t now, int64_t used)
{
    struct app *app = instance->app;
    struct memory_check check = check_of(instance, now, used);
    struct memory_record *record = find_record(instance);
    if (check.limit <= 0 || (!record && used <= check.limit))
        return;
    if (!record)
        record = add_record(app, instance->id, check.limit);
    struct memory_restarts before = record->restarts;
    enum memory_verdict verdict = memory_limit_decide(&record->restarts, &check);
    if (memcmp(&before, &record->restarts, sizeof before) != 0)
        reconcile_app(app);
    if (verdict == MEMORY_LEAVE)
        return;
    AUTO_FREE char *why =
        xasprintf("max_memory_restart: it uses %" PRId64 " MiB, and the limit is %" PRId64 " MiB",
                  used >> 20, check.limit >> 20);
    if (verdict == MEMORY_STOP)
        instance_command(instance, INPUT_UNHEALTHY, why);
    else if (reload_obstacle(app, app->release))
        instance_command(instance, INPUT_RESTART, why);
    else
        reload_begin(app, app->release, instance, 0, 0, why);
}

static bool would_end(const struct instance *instance, int64_t now, int64_t used)
{
    const struct memory_record *record = find_record(instance);
    struct memory_restarts restarts = record ? record->restarts : (struct memory_restarts){0};
    struct memory_check check = check_of(instance, now, used);
    return memory_limit_decide(&restarts, &check) != MEMORY_LEAVE;
}

static void on_counted(struct instance *instance)
{
    struct usage_figures figures;
    sampler_figures(instance, &figures);
    enforce(instance, clock_steady_ms(), figures.memory);
}

void memory_limit_check(struct instance *instance)
{
    int64_t limit = limit_of(instance);
    if (limit <= 0)
        return;
    struct usage_figures figures = sampler_take(instance, limit);
    int64_t now = clock_steady_ms();
    /* An estimate ends no instance. The sure figure does, also when counting is blocked. */
    if (would_end(instance, now, figures.memory_least))
        enforce(instance, now, figures.memory_least);
    else if (figures.counting_since > 0 || would_end(instance, now, figures.memory))
        sampler_count_memory(instance, on_counted);
    else
        enforce(instance, now, figures.memory);
}

struct memory_limit_status memory_limit_status(const struct instance *instance)
{
    const struct memory_record *record = find_record(instance);
    if (!record)
        return (struct memory_limit_status){0};
    const struct memory_restarts *restarts = &record->restarts;
    int64_t run = lifecycle_is_running(&instance->life) ? instance->life.run.started_at : 0;
    bool waits = run != 0 && run == restarts->excess_run;
    return (struct memory_limit_status){
        .restarts = memory_restarts_done(restarts, run),
        .next_restart_at = waits ? memory_restart_allowed_at(restarts) : 0,
    };
}

int64_t memory_limit_start_delay(const struct instance *instance)
{
    const struct memory_record *record = find_record(instance);
    if (!record || record->restarts.last_run != instance->life.run.started_at)
        return 0;
    return MAX(record->restarts.start_after - clock_steady_ms(), 0);
}

void memory_limit_reset(struct instance *instance)
{
    struct memory_record *record = find_record(instance);
    if (!record)
        return;
    remove_record(instance->app, record);
    reconcile_app(instance->app);
}

void memory_limit_prune(struct app *app, int64_t limit)
{
    struct memory_record *record, *next;
    HASH_ITER (hh, app->limit_trigger->memory_records, record, next) {
        const struct instance *instance = instance_by_id(record->id);
        if (record->limit != limit || !instance || instance->app != app)
            remove_record(app, record);
    }
}

json_t *memory_limit_save(const struct app *app)
{
    struct memory_record *record = app->limit_trigger->memory_records;
    json_t *saved = record ? json_array() : NULL;
    for (; record; record = record->hh.next) {
        json_t *entry = json_object();
        json_put_int(entry, "id", record->id);
        for (size_t i = 0; i < COUNT_OF(saved_members); i++)
            json_put_int(entry, saved_members[i].name, *saved_member(record, i));
        json_array_append_new(saved, entry);
    }
    return saved;
}

void memory_limit_restore(struct app *app, const json_t *saved)
{
    for (size_t at = 0; at < json_array_size(saved); at++) {
        const json_t *entry = json_array_get(saved, at);
        struct memory_record *record = add_record(app, (int)json_get_int(entry, "id", -1), 0);
        for (size_t i = 0; i < COUNT_OF(saved_members); i++)
            *saved_member(record, i) = json_get_int(entry, saved_members[i].name, 0);
    }
}
