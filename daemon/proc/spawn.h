/* Starts a process, at a cost that does not grow with the daemon's memory or descriptors. */
#pragma once

#include "daemon/proc/credentials.h"

#include <stdint.h>
#include <sys/resource.h>

#define SPAWN_MAX_FDS 5

struct spawn_limit {
    int resource;
    struct rlimit limit;
};

struct spawn {
    const char *program;
    char *const *argv;
    char *const *envp;
    const char *folder;     /* NULL to stay */
    int fds[SPAWN_MAX_FDS]; /* these become 0, 1, 2... */
    int fd_count;
    uint64_t mark;
    bool own_cgroup;
    const struct credentials *credentials; /* or NULL */
    const struct spawn_limit *limits;
    size_t limit_count;
    int umask; /* -1 to inherit */
    int nice;
    const char *pid_variable; /* the name of a variable that gets the child's pid, or NULL */
    /*
     * Runs in the child while the daemon waits, and must only write to a descriptor. If the daemon
     * dies before this has returned, the program is never executed.
     */
    void (*announce)(pid_t pid, void *data);
    void *data;
};

/* The descriptor limit that children get. */
void spawn_init(int64_t nofile);

/* `problem` is NULL if the program was executed. */
typedef void spawn_done_fn(void *data, const char *problem);

/*
 * Returns the pid of a child in a session of its own, or -1. Entering the folder and executing the
 * program can block, so the child does those afterwards, and `done` gets `spawn->data` and the
 * result. Copies what it needs from `spawn`.
 */
pid_t spawn_process(const struct spawn *spawn, spawn_done_fn *done, struct error *error);
/* Calls `done` now, unless it has been called: a failure to execute must be told before the exit.
 */
void spawn_note_exit(pid_t pid);
/* `done` will not be called. */
void spawn_forget(pid_t pid);
