#include "daemon/storage/journal/journal.h"

#include "daemon/io/cluster/cluster.h"
#include "daemon/io/log/daemon_log.h"
#include "daemon/keeper/descriptors.h"
#include "daemon/storage/journal/fields.h"
#include "daemon/storage/records.h"
#include "daemon/supervise/events/events.h"
#include "daemon/supervise/model/changes.h"
#include "daemon/supervise/process/orphan_log.h"
#include "daemon/supervise/process/pid_file.h"
#include "daemon/supervise/process/stop.h"
#include "daemon/supervise/traffic/app_socket.h"
#include "daemon/supervise/traffic/held_ports.h"
#include "daemon/supervise/triggers/limit.h"
#include "daemon/supervise/triggers/watch.h"
#include "src/base/text.h"
#include "src/os/file.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <sys/mman.h>
#include <unistd.h>

/* Rewriting at double the size keeps the cost of each change constant. */
#define SLACK ((size_t)64 * 1024)

static struct {
    unsigned edition;
    size_t size;
    size_t rewrite_at;
    json_t *note;
} journal;

static void add_plan(struct buf *out, struct launch_plan *plan)
{
    if (!plan || plan->journaled == journal.edition)
        return;
    plan->journaled = journal.edition;
    json_auto_t *saved = launch_plan_save(plan);
    record_begin(out, "plan", plan->hash);
    member_json(out, "plan", saved);
    record_end(out);
}

static void add_release(struct buf *out, struct release *release)
{
    if (!release || release->journaled == journal.edition)
        return;
    release->journaled = journal.edition;
    records_add_caller(out, RECORDS_JOURNAL, release->caller);
    add_plan(out, release->plan);
    record_begin_numbered(out, "release", release->serial);
    member_json(out, "spec", release->spec);
    member_str(out, "env", release->caller->hash);
    member_str(out, "plan", release->plan ? release->plan->hash : NULL);
    record_end(out);
}

/* Adds nothing if the journal has it as it is. */
static void add_app(struct buf *out, struct app *app)
{
    json_auto_t *listeners = app->cluster ? cluster_save(app->cluster) : NULL;
    json_auto_t *app_socket = app_socket_save(app);
    add_release(out, app->release);
    add_release(out, app->reload_target);
    size_t start = out->length;
    record_begin(out, "app", app->name);
    member_int(out, "release", app->release->serial);
    member_int(out, "reload_target", app->reload_target ? app->reload_target->serial : 0);
    fields_write(out, app_fields, app);
    member_json(out, "listeners", listeners);
    json_auto_t *watch = watch_trigger_save(app), *limits = limit_trigger_save(app);
    member_json(out, "watch", watch);
    member_json(out, "limits", limits);
    member_json(out, "gateway", app_socket);
    record_end(out);
    uint64_t hash = text_hash(out->data + start, out->length - start) + journal.edition;
    if (hash == app->written[CHANGES_FOR_JOURNAL])
        out->length = start;
    app->written[CHANGES_FOR_JOURNAL] = hash;
}

static void add_instance(struct buf *out, struct instance *instance)
{
    const struct process *process = instance->process;
    json_auto_t *listeners = process && process->worker ? worker_save(process->worker) : NULL;
    if (process) {
        add_release(out, process->release);
        add_plan(out, process->plan);
    }
    record_begin_numbered(out, "instance", instance->key);
    member_str(out, "app", instance->app->name);
    member_int(out, "id", instance->id);
    member_int(out, "index", instance->index);
    member_str(out, "role", roles[instance->role].name);
    member_str(out, "reason", instance->reason);
    fields_write(out, instance_fields, instance);
    json_auto_t *held_ports = held_ports_save(instance);
    member_json(out, "held_ports", held_ports);
    if (process) {
        member_int(out, "release", process->release->serial);
        member_str(out, "plan", process->plan ? process->plan->hash : NULL);
        fields_write(out, process_fields, process);
        member_json(out, "listeners", listeners);
        json_auto_t *messages = process->channel ? channel_save(process->channel) : NULL;
        member_json(out, "messages", messages);
        json_auto_t *stop = stop_save(instance);
        member_json(out, "stop", stop);
    }
    record_end(out);
}

/* None is marked as gone: its pipes are closed by then, and cannot be claimed. */
static void add_new_orphan_logs(struct buf *out)
{
    for (struct orphan_log *orphan_log = orphan_logs();
         orphan_log && orphan_log->journaled != journal.edition; orphan_log = orphan_log->next) {
        orphan_log->journaled = journal.edition;
        add_release(out, orphan_log->release);
        record_begin_numbered(out, "orphan_log", orphan_log->pipes[0]);
        member_int(out, "release", orphan_log->release->serial);
        fields_write(out, orphan_log_fields, orphan_log);
        record_end(out);
    }
}

/* Nor is one of these: doing it again is harmless. */
static void add_new_pid_files(struct buf *out)
{
    struct pid_file *newest = pid_files_pending(), *file = NULL;
    for (struct pid_file *at = newest; at && at->journaled != journal.edition; at = at->next)
        file = at;
    /* Oldest first, since the last record for a path counts. */
    for (; file; file = file == newest ? NULL : file->prev) {
        file->journaled = journal.edition;
        record_begin(out, "pid_file", file->path);
        member_int(out, "pid", file->pid);
        member_bool(out, "remove", file->remove);
        record_end(out);
    }
}

static void finish(struct buf *out)
{
    add_new_orphan_logs(out);
    add_new_pid_files(out);
    record_begin(out, "daemon", "");
    fields_write(out, supervisor_fields, &supervisor);
    member_json(out, "note", journal.note);
    json_auto_t *events = events_save();
    member_json(out, "events", events);
    record_end(out);
    records_commit(out);
}

static bool rewrite(void)
{
    AUTO_CLOSE int fresh = memfd_create("pm-journal", MFD_CLOEXEC);
    if (fresh < 0)
        return false;
    AUTO_BUF struct buf out = {0};
    AUTO_STRLIST UNUSED struct strlist names = changes_take_apps(CHANGES_FOR_JOURNAL);
    AUTO_INTLIST UNUSED struct intlist keys = changes_take_instance_keys();
    journal.edition++;
    records_begin_file(&out, RECORDS_JOURNAL);
    FOR_EACH_APP (app) {
        add_app(&out, app);
        FOR_EACH_INSTANCE (app, instance)
            add_instance(&out, instance);
    }
    finish(&out);
    bool written = fd_write_all(fresh, out.data, out.length);
    if (written)
        dup3(fresh, FD_JOURNAL, O_CLOEXEC);
    else
        daemon_log("cannot write the journal: %s", strerror(errno));
    journal.size = out.length;
    journal.rewrite_at = written ? 2 * out.length + SLACK : 0;
    return written;
}

static void append_changes(void)
{
    AUTO_BUF struct buf out = {0};
    AUTO_STRLIST struct strlist names = changes_take_apps(CHANGES_FOR_JOURNAL);
    AUTO_INTLIST struct intlist keys = changes_take_instance_keys();
    for (size_t i = 0; i < names.count; i++) {
        struct app *app = app_find(names.items[i]);
        if (app) {
            add_app(&out, app);
            continue;
        }
        record_begin(&out, "app", names.items[i]);
        record_end_as_gone(&out);
    }
    for (size_t i = 0; i < keys.count; i++) {
        struct instance *instance = instance_by_key(keys.items[i]);
        if (instance) {
            add_instance(&out, instance);
            continue;
        }
        record_begin_numbered(&out, "instance", keys.items[i]);
        record_end_as_gone(&out);
    }
    finish(&out);
    journal.size += out.length;
    if (!fd_write_all(FD_JOURNAL, out.data, out.length))
        rewrite();
}

/* With no descriptor for a new file, the old one grows on. */
void journal_rewrite(void)
{
    if (!rewrite())
        append_changes();
}

void journal_commit(void)
{
    if (changes_are_pending(CHANGES_FOR_JOURNAL))
        (journal.size >= journal.rewrite_at ? journal_rewrite : append_changes)();
}

void journal_announce(pid_t pid, void *instance)
{
    const struct instance *born = instance;
    char line[128];
    int size =
        snprintf(line, sizeof line, "{\"key\":\"pid:%d\",\"mark\":%" PRIu64 ",\"pid\":%d}\n{}\n",
                 born->key, born->process->tree.mark, pid);
    fd_write_all(FD_JOURNAL, line, size);
}

void journal_leave_note(json_t *note)
{
    json_decref(journal.note);
    journal.note = note;
    journal_rewrite();
}
