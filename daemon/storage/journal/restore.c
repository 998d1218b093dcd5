#include "daemon/storage/journal/restore.h"

#include "daemon/io/cluster/cluster.h"
#include "daemon/keeper/descriptors.h"
#include "daemon/keeper/keeper.h"
#include "daemon/proc/procfs.h"
#include "daemon/proc/reaper.h"
#include "daemon/storage/journal/fields.h"
#include "daemon/storage/journal/migrate.h"
#include "daemon/storage/records.h"
#include "daemon/supervise/events/events.h"
#include "daemon/supervise/process/orphan_log.h"
#include "daemon/supervise/process/pid_file.h"
#include "daemon/supervise/process/prepare.h"
#include "daemon/supervise/process/process.h"
#include "daemon/supervise/process/stop.h"
#include "daemon/supervise/reconcile/reconcile.h"
#include "daemon/supervise/reconcile/transition.h"
#include "daemon/supervise/traffic/app_socket.h"
#include "daemon/supervise/traffic/held_ports.h"
#include "daemon/supervise/triggers/limit.h"
#include "daemon/supervise/triggers/watch.h"

#include <errno.h>
#include <signal.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

static off_t journal_size(int fd)
{
    struct stat status;
    return fstat(fd, &status) == 0 ? status.st_size : 0;
}

bool restore_is_needed(void)
{
    return journal_size(FD_JOURNAL) > 0;
}

/* The file's offset is shared with the daemon that writes it, so leave that alone. */
static bool read_journal(int fd, struct buf *text, struct records *records, bool verify,
                         struct error *error)
{
    off_t size = journal_size(fd);
    if (pread(fd, buf_reserve(text, size), size, 0) != size)
        return fail(error, "cannot read the journal: %s", strerror(errno));
    buf_commit(text, size);
    return records_read(records, text, RECORDS_JOURNAL, verify, error) ||
           fail(error, "cannot read the journal: %s", error->text);
}

static void check_release(void *data, UNUSED const char *serial, json_t *record)
{
    AUTO_STRLIST struct strlist warnings = {0};
    json_decref(spec_normalize(json_object_get(record, "spec"), "/", data, &warnings));
}

bool restore_check(int fd, struct error *error)
{
    AUTO_BUF struct buf text = {0};
    AUTO_STRLIST struct strlist errors = {0};
    struct records records;
    if (!read_journal(fd, &text, &records, false, error))
        return false;
    records_visit(&records, "release", check_release, &errors);
    records_free(&records);
    return errors.count == 0 || fail(error, "%s", errors.items[0]);
}

/* The one that a record's "plan" member names; a new reference, or NULL. */
static struct launch_plan *find_plan(const struct records *records, const json_t *record)
{
    const char *hash = json_get_str(record, "plan");
    struct launch_plan *plan = hash ? launch_plan_find(hash) : NULL;
    json_auto_t *found = hash && !plan ? records_find(records, "plan", hash) : NULL;
    return plan ? plan : launch_plan_restore(json_object_get(found, "plan"));
}

/* A new reference, or NULL. */
static struct release *find_release(const struct records *records, const json_t *record,
                                    const char *member)
{
    char serial[24];
    int number = (int)json_get_int(record, member, 0);
    snprintf(serial, sizeof serial, "%d", number);
    json_auto_t *found = records_find(records, "release", serial);
    struct caller_env *caller = records_find_caller(records, found);
    if (!caller)
        return NULL;
    struct release *release = release_new(json_object_get(found, "spec"), caller, number);
    caller_env_drop(caller);
    release->plan = find_plan(records, found);
    return release;
}

static void restore_app(void *data, const char *name, json_t *record)
{
    struct release *release = find_release(data, record, "release");
    if (!release)
        return;
    struct app *app = app_new(name, release);
    bool same = json_get_int(record, "reload_target", 0) == release->serial;
    app->reload_target = same ? release_hold(release) : find_release(data, record, "reload_target");
    release_drop(release);
    fields_read(record, app_fields, app);
    app_socket_restore(app, json_object_get(record, "gateway"));
    watch_trigger_restore(app, json_object_get(record, "watch"));
    limit_trigger_restore(app, json_object_get(record, "limits"));
    if (json_object_get(record, "listeners"))
        cluster_restore(app_cluster(app), json_object_get(record, "listeners"));
    if (!app->release->plan)
        prepare_description(app->release);
    reconcile_app(app);
}

static struct release *release_of_process(const struct records *records, const struct app *app,
                                          const json_t *record)
{
    int64_t serial = json_get_int(record, "release", 0);
    if (serial == app->release->serial)
        return release_hold(app->release);
    if (app->reload_target && serial == app->reload_target->serial)
        return release_hold(app->reload_target);
    struct release *older = find_release(records, record, "release");
    return older ? older : release_hold(app->release);
}

static void restore_process(const struct records *records, struct instance *instance,
                            const char *key, const json_t *record)
{
    struct release *release = release_of_process(records, instance->app, record);
    struct process *process = instance->process = process_new(release);
    release_drop(release);
    process->plan = find_plan(records, record);
    /* As when it was started, its replacement needs no look at the disk. */
    process->release->plan_is_fresh |= process->plan && process->plan == process->release->plan;
    fields_read(record, process_fields, process);
    /* Earlier versions kept no count, and numbered each worker by its index. */
    if (process->cluster && instance->app->last_worker_id <= instance->index)
        instance->app->last_worker_id = instance->index + 1;
    for (int end = 0; end < END_COUNT; end++)
        process->ends[end] = descriptors_claim(process->ends[end], process->end_identities[end]);
    if (process->tree.pid == 0) {
        json_auto_t *birth = records_find(records, "pid", key);
        if ((uint64_t)json_get_int(birth, "mark", 0) == process->tree.mark)
            process->tree.pid = (pid_t)json_get_int(birth, "pid", 0);
    }
    process->tree.main_alive = instance->life.run.main_alive && process->tree.pid > 0;
    process_resume(instance, json_object_get(record, "listeners"),
                   json_object_get(record, "messages"));
    stop_restore(instance, json_object_get(record, "stop"));
}

static void restore_instance(void *data, const char *key, json_t *record)
{
    const struct records *records = data;
    migrate_instance_record(record, records->version);
    enum role role = fields_read_role(record);
    const char *name = json_get_str(record, "app"), *reason = json_get_str(record, "reason");
    struct app *app = name ? app_find(name) : NULL;
    if (!app || role == ROLE_COUNT)
        return;
    struct instance *instance =
        instance_new(app, role, (int)json_get_int(record, "id", 0),
                     (int)json_get_int(record, "index", 0), (int)strtol(key, NULL, 10));
    fields_read(record, instance_fields, instance);
    instance->reason = reason ? xstrdup(reason) : NULL;
    held_ports_restore(instance, json_object_get(record, "held_ports"));
    if (lifecycle_has_process(&instance->life))
        restore_process(data, instance, key, record);
}

static void restore_orphan_log(void *data, UNUSED const char *key, json_t *record)
{
    struct orphan_log orphan_log = {.release = find_release(data, record, "release")};
    if (!orphan_log.release)
        return;
    fields_read(record, orphan_log_fields, &orphan_log);
    orphan_log_resume(&orphan_log);
    release_drop(orphan_log.release);
}

static void restore_pid_file(UNUSED void *data, const char *path, json_t *record)
{
    pid_file_redo(path, (pid_t)json_get_int(record, "pid", 0),
                  json_get_bool(record, "remove", false));
}

bool restore_read(json_t **note, struct error *error)
{
    AUTO_BUF struct buf text = {0};
    struct records records;
    if (!read_journal(FD_JOURNAL, &text, &records, false, error))
        return false;
    json_auto_t *daemon = records_find(&records, "daemon", "");
    fields_read(daemon, supervisor_fields, &supervisor);
    events_restore(json_object_get(daemon, "events"));
    *note = json_incref(json_object_get(daemon, "note"));
    records_visit(&records, "pid_file", restore_pid_file, NULL);
    records_visit(&records, "app", restore_app, &records);
    records_visit(&records, "instance", restore_instance, &records);
    records_visit(&records, records.version == 1 ? "leftover" : "orphan_log", restore_orphan_log,
                  &records);
    records_free(&records);
    return true;
}
