#pragma once

#include <sys/types.h>

/*
 * Runs `child` in a new process that shares the daemon's memory and descriptor table, and returns
 * its pid, or -1, once it has ended or executed a program. Its end raises `exit_signal`; with 0
 * only a wait with __WCLONE finds it.
 */
pid_t vfork_run(int (*child)(void *data), void *data, int exit_signal);
