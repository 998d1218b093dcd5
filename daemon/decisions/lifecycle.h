/*
 * The life of one instance, as decisions only: a state, an input and the time go in; the new
 * state, the action now owed and what to report come out.
 */
#pragma once

#include <stdbool.h>
#include <stdint.h>

enum phase {
    PHASE_STOPPED,
    PHASE_ERRORED,
    PHASE_WAITING, /* for the end of a backoff */
    PHASE_QUEUED,  /* to be spawned */
    PHASE_STARTING,
    PHASE_ONLINE,
    PHASE_LINGERING, /* asked to stop, but serving until the apps that need it have stopped */
    PHASE_DRAINING,
    PHASE_STOPPING, /* it has been asked to exit */
    PHASE_KILLING,
    PHASE_COUNT,
};

/* What follows when the current process has ended. */
enum goal {
    GOAL_RUN,
    GOAL_RESTART,
    GOAL_STOP,
    GOAL_REMOVE,
};

enum action {
    ACTION_NONE,
    ACTION_SPAWN,
    ACTION_DRAIN,
    ACTION_SIGNAL,
    ACTION_KILL,
    ACTION_FORGET,
};

enum input_kind {
    INPUT_START,
    INPUT_RESTART,
    INPUT_STOP,
    INPUT_REMOVE,
    INPUT_RESET,
    INPUT_PERFORMED, /* the owed action was carried out */
    INPUT_SPAWNED,
    INPUT_SPAWN_FAILED,
    INPUT_SPAWN_LOST, /* the last daemon died before the program was executed */
    INPUT_EXECUTED,   /* its process has become the program */
    INPUT_SAID_READY,
    INPUT_LISTENING,
    INPUT_HEALTHY,
    INPUT_UNHEALTHY,
    INPUT_HUNG,
    INPUT_UNNEEDED,  /* the apps that depend on it have stopped */
    INPUT_STREAMING, /* its drain waits only for connections that may never end */
    INPUT_DRAINED,
    INPUT_EXITED, /* the main process */
    INPUT_TREE_GONE,
    INPUT_DEADLINE,
    INPUT_HOPELESS, /* trying again cannot help */
    INPUT_COUNT,
};

enum report {
    REPORT_ONLINE = 1 << 0,
    REPORT_READY_ASSUMED = 1 << 1, /* it listens, but never said "ready" */
    REPORT_OVERDUE = 1 << 2,       /* not ready within listen_timeout */
    REPORT_FAILED = 1 << 3,        /* the run ended, and nobody meant it to */
    REPORT_FORCED = 1 << 4,        /* it came to SIGKILL */
    REPORT_UNKILLABLE = 1 << 5,
};

/* Besides these, an exit status is as waitpid() gives it. */
#define EXIT_NOT_YET (-1)
#define EXIT_UNKNOWN (-2)

/* The longest that anything waits on min_uptime. */
#define MIN_UPTIME_CAP_MS 5000

/* What is known of the current run, or of the last one. */
struct run {
    int64_t started_at;
    int64_t ready_at;
    int64_t ended_at;
    bool main_alive;
    bool executed;
    bool said_ready;
    bool listening;
    bool healthy;
    bool overdue;
    bool streaming;
    bool faulted;    /* pm ended it for being unhealthy or hung */
    bool unkillable; /* SIGKILL has not ended it, so nothing waits for that any more */
    bool finished;   /* it ended by itself, as a job should */
};

struct lifecycle {
    enum phase phase;
    enum goal goal;
    enum action owed;
    int64_t deadline; /* 0 for none */
    int restarts;
    int short_runs;
    int exit_status;
    struct run run;
};

struct policy {
    bool autorestart;
    int64_t min_uptime;
    int64_t max_restarts; /* negative for no limit */
    int64_t restart_delay;
    int64_t backoff_first;
    bool wait_ready;
    bool health_checked;
    bool must_listen;
    int64_t listen_timeout;
    bool has_dependents;
    int64_t drain_timeout; /* 0 when there is no way to drain */
    int64_t kill_timeout;
};

struct input {
    enum input_kind kind;
    int64_t now;
    uint32_t random;
    int exit_status;   /* with INPUT_EXITED, like the next */
    bool final_status; /* stop_exit_codes lists it */
};

#define LIFECYCLE_NEW ((struct lifecycle){.goal = GOAL_STOP, .exit_status = EXIT_NOT_YET})

/* Any input is allowed in any phase. Returns a set of `enum report`. */
unsigned lifecycle_step(struct lifecycle *life, const struct policy *policy,
                        const struct input *input);

/* Stopped or errored: nothing will happen to it unasked. */
bool lifecycle_is_at_rest(const struct lifecycle *life);
bool lifecycle_has_process(const struct lifecycle *life);
/* It has a process, or is queued for one. */
bool lifecycle_is_active(const struct lifecycle *life);
/* Starting or online: it has a process that nobody is ending. */
bool lifecycle_is_running(const struct lifecycle *life);
/* It has a process that is being ended. */
bool lifecycle_is_ending(const struct lifecycle *life);
/* It has had, or is owed, the stop signal or SIGKILL. */
bool lifecycle_is_signalled(const struct lifecycle *life);
/* It is fit to be given connections: online, or lingering. */
bool lifecycle_can_serve(const struct lifecycle *life);
/* It has been told to stop or to go, and not to come back. */
bool lifecycle_is_to_stop(const struct lifecycle *life);
/* It runs, or will run again with no further command. */
bool lifecycle_wants_to_run(const struct lifecycle *life);
/* PM2's word for the phase. */
const char *lifecycle_status(const struct lifecycle *life);
