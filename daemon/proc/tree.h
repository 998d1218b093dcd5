/*
 * A run's whole process tree: what descends from its main process, what is in its cgroup, and the
 * orphans that carry its mark or session.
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

enum tree_presence {
    TREE_GONE,
    TREE_ALIVE,
    TREE_UNKNOWN, /* ask again in a moment */
};

/* Adds its living processes. */
void tree_add_pids(const struct tree *tree, struct intlist *pids);
/* Its live processes. Allocated. */
struct process_stat *tree_processes(const struct tree *tree, size_t *count);
/* Adds the living processes that have no parent in it. */
void tree_add_roots(const struct tree *tree, struct intlist *pids);
/* For a tree whose main process has ended. Zombies do not count. */
enum tree_presence tree_presence(const struct tree *tree);
/* Whether the pid is still that of the main process, and not recycled. */
bool tree_main_is_there(const struct tree *tree);

/* Processes that ignore `signal` get SIGTERM too, and stopped ones SIGCONT. */
void tree_signal(const struct tree *tree, int signal);
/* The same, for one process. */
void tree_signal_process(const struct process_stat *process, int signal);
bool tree_signal_main(const struct tree *tree, int signal);

/* Signals every process on the machine that has such a mark, and returns how many there are. */
size_t tree_signal_marked(uint32_t token, enum mark_kind kind, int signal);
