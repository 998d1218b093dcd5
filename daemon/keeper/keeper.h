/*
 * The daemon's parent. It reads no app data and makes no decision about apps: it keeps the
 * descriptors open, inherits orphans, passes on their exit statuses, and starts a daemon again.
 */
#pragma once

#include "src/base/error.h"

#include <signal.h>
#include <stdint.h>
#include <sys/types.h>

/* The daemon gets this when the keeper dies, and when the keeper wants a sign of life. */
#define SIGNAL_FROM_KEEPER SIGUSR1

enum supervisor_kind {
    SUPERVISOR_NONE,
    SUPERVISOR_SERVICE,
    SUPERVISOR_RUNTIME
};

/* What pmd was started for. It is passed on through every exec. */
struct daemon_options {
    enum supervisor_kind supervisor;
    const char *apps_folder;
    bool no_auto_exit;
    int64_t app_nofile; /* the descriptor limit that pmd was given, and apps get */
    pid_t standby;      /* in an update: the old daemon, waiting to carry on if this one fails */
};

typedef void keeper_log_fn(const char *format, ...) PRINTF_LIKE(1, 2);

struct keeper_hooks {
    /* Runs in a child, again and again until it returns. */
    int (*run_daemon)(const struct daemon_options *options);
    /* Ends the apps, when pm is to stop and no daemon lives long enough to do that. */
    void (*end_apps)(void);
    keeper_log_fn *log;
};

struct exit_report {
    int32_t pid;
    int32_t status;
};

/* What waitid() found, as waitpid() would give it. */
int exit_report_status(const siginfo_t *child);

/* Reads what a keeper passes to the next one as --resume. */
void keeper_parse_resume(const char *text, struct daemon_options *options);
/* Opens the keeper's own descriptors. Not needed after an exec. */
bool keeper_prepare(struct error *error);
/* Returns the exit code. */
int keeper_run(const struct daemon_options *options, const struct keeper_hooks *hooks);

/* The rest is for the daemon. */
pid_t keeper_pid(void);
/* The state has been read: ends the standby, if there is one, and lets signals in. */
void keeper_take_charge(void);
/*
 * A process with a thread that hangs in a filesystem may not die whole, and then its parent is not
 * told. So for as long as that is the case, the keeper looks for itself.
 */
void keeper_note_hung_thread(bool hangs);
/* Handles SIGNAL_FROM_KEEPER. False if the keeper is dead. */
bool keeper_answer(void);
/* Passes sd_notify(3) assignments to the service manager. */
void keeper_notify(const char *assignments);
/* Turns this process into a keeper, which starts a fresh daemon. */
_Noreturn void keeper_replace(void);
/* Has the keeper execute `program`, and stands by to take its place if that goes wrong. */
_Noreturn void keeper_upgrade(const char *program);
