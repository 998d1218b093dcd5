/* What the keeper (keeper.c) shares with the daemon that it starts (daemon_side.c). */
#pragma once

#include "daemon/keeper/keeper.h"

#include <limits.h>
#include <stdatomic.h>

#define SIGNAL_FROM_DAEMON SIGUSR1
/* To the old daemon in an update: the new one is in charge. */
#define SIGNAL_DISMISSED SIGRTMIN

/* Memory that the keeper and its current daemon share. */
struct mailbox {
    atomic_bool in_charge;
    atomic_bool answered;
    atomic_bool finished;
    atomic_bool upgrade;
    atomic_bool notify;
    atomic_bool has_hung_thread;
    char assignments[256];
    char program[PATH_MAX];
};

/* A daemon has the copy that it was started with. */
extern struct keeper {
    struct daemon_options options;
    struct keeper_hooks hooks;
    struct mailbox *mailbox;
    pid_t pid;
    pid_t daemon;
    bool on_trial; /* no daemon of this program has taken charge yet */
    bool stopping;
    int deaths_while_stopping;
    int64_t started_at;
    int64_t retry_ms;
    int64_t start_at;
    int64_t watchdog_at;
    int64_t ask_at; /* for a sign of life */
} keeper;

void keeper_block_signals(void);
/* Executes `program`, or else the open file `program_fd`, as a keeper. Returns on failure. */
void keeper_exec(const char *program, int program_fd, pid_t standby);
void keeper_end_standby(void);
/* From the daemon. Also one that somebody has stopped: the daemon cannot end or update without it.
 */
void keeper_wake(void);
