/* A cgroup for each run, where a cgroup v2 has been delegated to pm. Each is named by its mark. */
#pragma once

#include "src/base/intlist.h"

#include <stdint.h>

void cgroup_init(void);
/* The new cgroup's folder, open; or -1, and the run does without. */
int cgroup_create(uint64_t mark);
void cgroup_add_members(uint64_t mark, struct intlist *pids);
void cgroup_kill(uint64_t mark);
void cgroup_remove(uint64_t mark);
/* Removes the empty ones of a daemon that was killed. */
void cgroup_remove_all(uint32_t token);
