/* Apps, their instances, and the process that each instance may have; and how to find them. */
#pragma once

#include "daemon/decisions/lifecycle.h"
#include "daemon/decisions/reload.h"
#include "daemon/decisions/role.h"
#include "daemon/loop/loop.h"
#include "daemon/proc/ports.h"
#include "daemon/supervise/model/release.h"
#include "src/proto/request_counts.h"

#include <utlist.h>

/* The daemon's ends of a process's standard streams and channel. */
enum end {
    END_INPUT,
    END_OUTPUT,
    END_ERROR,
    END_CHANNEL,
    END_COUNT
};

/* Those who keep a copy of the apps, and must hear what has changed. */
enum change_reader {
    CHANGES_FOR_JOURNAL,
    CHANGES_FOR_STORED_LIST,
    CHANGE_READERS
};

enum log_check_state {
    LOG_CHECK_NONE,
    LOG_CHECK_UNDER_WAY,
    LOG_CHECK_PASSED
};

struct process {
    struct release *release;
    struct launch_plan
        *plan; /* what it was started from; NULL if a daemon of version 0.1 did that */
    struct tree tree;
    enum runtime runtime;
    bool cluster;
    bool gave_port;   /* a plain app whose agent has sent a socket, and so can drain it */
    int private_port; /* behind the relay */
    int ends[END_COUNT];
    int64_t end_identities[END_COUNT];
    int64_t env_hash; /* to notice a changed env_file */

    struct log_capture *log;
    struct channel *channel;
    struct worker *worker;
    struct health *health;
    int health_failures; /* in a row */
    struct ports ports;
    struct sample *sample;
    struct stop *stop;
    struct request_counts relayed;
    bool serving;         /* it is given connections */
    uint64_t routes_hash; /* of the last routes that a relay was sent */
};

struct instance {
    int key; /* never shared, unlike the id */
    int id;
    int index;
    enum role role;
    struct app *app;
    struct lifecycle life;
    struct process *process;
    /* Change these through the functions below, which see to the journal. */
    bool enabled;   /* the user wants it running, so it starts at boot */
    bool dormant;   /* it was enabled when the last daemon ended, and has not been started since */
    bool commanded; /* its start was asked for, so it waits for dependencies and setup */
    bool outdated;  /* the reload that is under way has yet to replace it */
    bool must_listen;   /* its predecessor did */
    char *reason;       /* why it is not online */
    int64_t created_at; /* wall time, like the next */
    int64_t started_at;
    int64_t dropped_log_bytes;

    struct held_port *held_ports;
    struct instance *successor;
    struct timer *timer;
    enum log_check_state log_check; /* for the start that is queued */
    bool enqueued;
    bool journal_is_behind;
    struct instance *prev, *next;
    UT_hash_handle by_key, by_id, by_pid;
};

struct app {
    char *name;
    struct release *release;
    struct instance *instances;
    int count; /* see app_count(); 0 when it must be counted again */
    bool setup_due;
    bool is_restoring; /* the start that is under way puts back what ran: it starts no other app */
    char *waits_for;   /* what commanded starts wait for, or NULL */
    bool wait_failed;
    size_t root_cause_at; /* in `waits_for`: the end of a chain of dependencies that has failed */
    struct dependency_links *dependency_links;

    struct release *reload_target; /* NULL unless a reload is under way */
    struct rollout rollout;
    int reload_count; /* how many instances to have after it, or 0 for as now */
    int64_t cron_due; /* wall time in seconds */

    int last_worker_id; /* for cluster.worker.id, which is never used twice */
    struct cluster *cluster;
    struct app_socket *app_socket;
    struct watch_trigger *watch_trigger;
    struct cron_trigger *cron_trigger;
    struct limit_trigger *limit_trigger;
    struct expectation *expectations;
    struct timer *timer;
    bool unreviewed;
    bool is_in[CHANGE_READERS];       /* that reader's set of changed apps */
    uint64_t written[CHANGE_READERS]; /* a hash of what that reader last wrote of it */
    struct app *unreviewed_prev, *unreviewed_next;
    UT_hash_handle hh;
};

/* How storage and the control socket, which this layer does not know, hear of changes. */
struct supervisor_hooks {
    /* Write what has changed to the journal. */
    void (*commit)(void);
    /* Runs in a new child: see `announce` in proc/spawn.h. */
    void (*announce)(pid_t pid, void *instance);
    /* The stored list may be behind. */
    void (*list_changed)(void);
    void (*event)(const json_t *event);
    /* Everything that was owed has been done. */
    void (*reconciled)(void);
};

extern struct supervisor {
    const struct supervisor_hooks *hooks;
    struct app *apps;
    uint32_t token;
    pid_t keeper; /* of the daemon that started the current subprocesses */
    uint32_t last_serial;
    int last_key;
    int next_id;
    bool keeps_files; /* false in a container: no pid files, no event history */
    bool shutting_down;
    int exit_code;
} supervisor;

/* NOLINTBEGIN(bugprone-macro-parentheses): `each` is declared */
#define FOR_EACH_APP(each) for (struct app *each = supervisor.apps; each; each = each->hh.next)
#define FOR_EACH_INSTANCE(owner, each)                                                             \
    for (struct instance *each = (owner)->instances; each; each = each->next)
/* NOLINTEND(bugprone-macro-parentheses) */

struct app *app_find(const char *name);
/* The same, but NULL for one that is being deleted. */
struct app *app_find_listed(const char *name);
struct app *app_new(const char *name, struct release *release);
void app_rename(struct app *app, const char *name);
/* Only takes it off the lists: reconcile.c closes what it holds. */
void app_free(struct app *app);
struct instance *app_find_program(const struct app *app, enum program program);
/* How many instances it has, as the user sees it. */
int app_count(struct app *app);
/* The one that it is being reloaded to, or else its own. */
struct release *app_next_release(const struct app *app);
bool app_is_enabled(const struct app *app);
/* Sorted. */
struct intlist app_enabled_ids(const struct app *app);

/* `key` is 0 for a new one. */
struct instance *instance_new(struct app *app, enum role role, int id, int index, int key);
void instance_free(struct instance *instance);
void instance_set_role(struct instance *instance, enum role role);
/* Makes it findable by the pid in its tree, until the main process has ended. */
void instance_index_pid(struct instance *instance);
void instance_unindex_pid(struct instance *instance);
/* NULL for none. */
void instance_set_reason(struct instance *instance, const char *reason);
void instance_set_enabled(struct instance *instance, bool enabled);
void instance_set_commanded(struct instance *instance, bool commanded);
void instance_set_outdated(struct instance *instance, bool outdated);
/* For a part of its process that has state of its own in the journal, when that has changed. */
void instance_changed(struct instance *instance);
struct instance *instance_by_key(int key);
struct instance *instance_by_id(int id);
struct instance *instance_by_pid(pid_t pid);
size_t instance_total(void);
/* Users see it, and commands act on it. */
bool instance_is_listed(const struct instance *instance);
/* It is listed, and not being deleted. */
bool instance_counts(const struct instance *instance);
enum program instance_program(const struct instance *instance);
/* It runs the app itself: it is neither a setup step nor a relay. */
bool instance_runs_app(const struct instance *instance);
/* The release that it runs, or would run next. */
struct release *instance_release(const struct instance *instance);

/* The plan that it runs, or that its release last had; or NULL. */
const struct launch_plan *instance_plan(const struct instance *instance);

uint64_t supervisor_next_mark(enum mark_kind kind);
