/* What /proc says about processes. */
#pragma once

#include "src/base/intlist.h"
#include "src/base/strlist.h"

#include <stdint.h>
#include <sys/types.h>

struct process_stat {
    pid_t pid;
    pid_t parent;
    pid_t group;
    pid_t session;
    char state;
    int threads;
    int64_t start_ticks; /* tells it from a later process with the same pid */
    int64_t cpu_ms;      /* with that of the children it has reaped */
    int64_t resident_bytes;
    uint64_t ignored_signals; /* bit 0 is signal 1 */
    uint64_t caught_signals;
    int exit_status; /* of a zombie */
};

bool procfs_stat(pid_t pid, struct process_stat *stat);
/* It has exited, and only waits to be reaped. */
bool procfs_is_dead(const struct process_stat *stat);
bool procfs_has_signal(uint64_t signals, int signal);
/* Adds the first words of its command line. */
void procfs_add_arguments(pid_t pid, struct strlist *words);
/* The inode of the pipe that it has as this descriptor; 0 for anything else. */
uint64_t procfs_pipe(pid_t pid, int fd);
/* Adds the children of all of its threads. */
void procfs_add_children(const struct process_stat *stat, struct intlist *pids);
/* Adds the numbers in a file. */
void procfs_read_pids(const char *path, struct intlist *pids);
/* Adds the numeric names in a folder. */
void procfs_list_numbers(const char *path, struct intlist *numbers);
/* Adds the inodes of the sockets that it has open. */
void procfs_add_sockets(pid_t pid, struct intlist *inodes);
