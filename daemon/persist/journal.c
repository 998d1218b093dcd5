#include "daemon/persist/journal.h"

#include "daemon/io/cluster/cluster.h"
#include "daemon/io/log/daemon_log.h"
#include "daemon/keeper/descriptors.h"
#include "daemon/persist/fields.h"
#include "daemon/persist/records.h"
#include "daemon/supervise/gateway.h"
#include "daemon/supervise/leftover.h"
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

static void add_release(struct buf *out, struct release *release)
{
    if (!release || release->journaled == journal.edition)
        return;
    release->journaled = journal.edition;
    records_add_caller(out, RECORDS_JOURNAL, release->caller);
    record_begin_numbered(out, "release", release->serial);
    member_json(out, "spec", release->spec);
    member_str(out, "env", release->caller->hash);
    record_end(out);
}

static void add_app(struct buf *out, struct app *app)
{
    json_auto_t *listeners = app->cluster ? cluster_save(app->cluster) : NULL;
    json_auto_t *gateway = gateway_save(app);
    app->unsaved = false;
    add_release(out, app->release);
    add_release(out, app->reload_target);
    record_begin(out, "app", app->name);
    member_int(out, "release", app->release->serial);
    member_int(out, "reload_target", app->reload_target ? app->reload_target->serial : 0);
    fields_write(out, app_fields, app);
    member_json(out, "listeners", listeners);
    member_json(out, "gateway", gateway);
    record_end(out);
}

static void add_instance(struct buf *out, struct instance *instance)
{
    const struct process *process = instance->process;
    json_auto_t *seats = process && process->worker ? worker_save(process->worker) : NULL;
    instance->unsaved = false;
    if (process)
        add_release(out, process->release);
    record_begin_numbered(out, "instance", instance->key);
    member_str(out, "app", instance->app->name);
    member_int(out, "id", instance->id);
    member_int(out, "index", instance->index);
    member_int(out, "role", instance->role);
    member_str(out, "reason", instance->reason);
    fields_write(out, instance_fields, instance);
    if (process) {
        member_int(out, "release", process->release->serial);
        fields_write(out, process_fields, process);
        member_json(out, "seats", seats);
    }
    record_end(out);
}

/* None is marked as gone: its pipes are closed by then, and cannot be claimed. */
static void add_new_leftovers(struct buf *out)
{
    for (struct leftover *leftover = leftovers();
         leftover && leftover->journaled != journal.edition; leftover = leftover->next) {
        leftover->journaled = journal.edition;
        add_release(out, leftover->release);
        record_begin_numbered(out, "leftover", leftover->pipes[0]);
        member_int(out, "release", leftover->release->serial);
        fields_write(out, leftover_fields, leftover);
        record_end(out);
    }
}

static void finish(struct buf *out)
{
    add_new_leftovers(out);
    record_begin(out, "daemon", "");
    fields_write(out, supervisor_fields, &supervisor);
    member_json(out, "note", journal.note);
    record_end(out);
    records_commit(out);
    strlist_free(&supervisor.unsaved_apps);
    intlist_free(&supervisor.unsaved_keys);
}

void journal_rewrite(void)
{
    AUTO_BUF struct buf out = {0};
    journal.edition++;
    records_begin_file(&out, RECORDS_JOURNAL);
    FOR_EACH_APP (app) {
        add_app(&out, app);
        FOR_EACH_INSTANCE (app, instance)
            add_instance(&out, instance);
    }
    finish(&out);
    /* A staging number is free even when every other descriptor is in use. */
    close(FD_STAGING);
    int fresh = memfd_create("pm-journal", MFD_CLOEXEC);
    bool written = fresh >= 0 && fd_write_all(fresh, out.data, out.length);
    if (written)
        dup3(fresh, FD_JOURNAL, O_CLOEXEC);
    else
        daemon_log("cannot write the journal: %s", strerror(errno));
    if (fresh != FD_STAGING)
        fd_close(&fresh);
    dup3(FD_NULL, FD_STAGING, O_CLOEXEC);
    journal.size = out.length;
    journal.rewrite_at = written ? 2 * out.length + SLACK : 0;
}

void journal_commit(void)
{
    if (supervisor.unsaved_apps.count == 0 && supervisor.unsaved_keys.count == 0)
        return;
    if (journal.size >= journal.rewrite_at) {
        journal_rewrite();
        return;
    }
    AUTO_BUF struct buf out = {0};
    for (size_t i = 0; i < supervisor.unsaved_apps.count; i++) {
        struct app *app = app_find(supervisor.unsaved_apps.items[i]);
        if (app) {
            add_app(&out, app);
            continue;
        }
        record_begin(&out, "app", supervisor.unsaved_apps.items[i]);
        record_end_as_gone(&out);
    }
    for (size_t i = 0; i < supervisor.unsaved_keys.count; i++) {
        struct instance *instance = instance_by_key(supervisor.unsaved_keys.items[i]);
        if (instance) {
            add_instance(&out, instance);
            continue;
        }
        record_begin_numbered(&out, "instance", supervisor.unsaved_keys.items[i]);
        record_end_as_gone(&out);
    }
    finish(&out);
    journal.size += out.length;
    if (!fd_write_all(FD_JOURNAL, out.data, out.length))
        journal_rewrite();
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
