/* Counts the memory of several processes, with the pages that they share counted once. */
#pragma once

#include "daemon/proc/procfs.h"

/*
 * In bytes. It errs on the low side: a process that the daemon may not inspect adds nothing.
 * The kernel walks every page table for this and may block, so call it in the background.
 */
int64_t pages_count(const struct process_stat *processes, size_t count);
