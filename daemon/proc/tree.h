/*
 * A run's whole process tree: what descends from its main process, what is in its cgroup, and the
 * orphans that carry its mark or session. Orphans are the keeper's children.
 */
#pragma once

#include "daemon/proc/mark.h"
#include "daemon/proc/procfs.h"

struct tree {
    uint64_t mark;
    pid_t pid;    /* of the main process, and so of the session and the group */
    pid_t keeper; /* when it was started. Under an earlier keeper, orphans could be anywhere */
    bool main_alive;
};

struct tree_usage {
    int64_t cpu_ms;
    int64_t resident_bytes;
    bool running; /* on a CPU, or waiting for one, at this moment */
};

/* The orphans are looked up once for many trees. Call this when that look may be out of date. */
void tree_forget_orphans(void);

void tree_add_pids(const struct tree *tree, struct intlist *pids);
/* Its live processes. Allocated. */
struct process_stat *tree_processes(const struct tree *tree, size_t *count);
struct tree_usage tree_usage(const struct tree *tree);
bool tree_is_gone(const struct tree *tree);
/* Whether the pid is still that of the main process, and not recycled. */
bool tree_main_is_there(const struct tree *tree);

/* Processes that ignore `signal` get SIGTERM too, and stopped ones SIGCONT. */
void tree_signal(const struct tree *tree, int signal);
bool tree_signal_main(const struct tree *tree, int signal);

/* Signals every process on the machine that has such a mark, and returns how many there are. */
size_t tree_signal_marked(uint32_t token, enum mark_kind kind, int signal);
