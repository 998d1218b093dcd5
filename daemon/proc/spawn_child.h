/* What spawn.c shares with the new process, up to its exec. */
#pragma once

#include "daemon/proc/spawn.h"

#include <semaphore.h>

#define PID_DIGITS 12

enum step {
    STEP_NONE,
    STEP_CLONE,
    STEP_DESCRIPTORS,
    STEP_LIMITS,
    STEP_NICE,
    STEP_USER,
    STEP_FOLDER,
    STEP_EXEC
};

/* What the child tells. It is in a shared mapping, as a child in a cgroup has a copy of the rest.
 */
struct child_report {
    sem_t detached; /* it needs nothing of the loop any more */
    pid_t pid;
    enum step failed;
    int cause;
    struct child_report *next_free;
};

struct child {
    const struct spawn *spawn; /* only until it has detached */
    struct child_report *report;
    spawn_done_fn *done; /* NULL once it has been called, or must not be */
    void *data;
    struct child *prev, *next;

    struct credentials credentials;
    /* Copies, which follow this structure in its allocation. */
    char *program;
    char *folder;
    char **argv;
    char **envp;
    char *pid_text;
};

/* For a background thread. Returns once the child has executed its program, or has failed to. */
void spawn_child_run(void *data);
