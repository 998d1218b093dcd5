/*
 * An index of the processes that have lost their parent, by the tree that they belong to. They are
 * the keeper's children or, for a tree that has outlived its keeper, anywhere on the machine.
 *
 * After a takeover the keeper also has every main process, so a scan is costly. One scan serves
 * all trees, and the time between scans grows with their cost.
 */
#pragma once

#include "daemon/proc/tree.h"

/* Names the processes that need no indexing, since their trees know them. */
void orphans_skip(bool (*is_main)(pid_t pid));

/* Adds the tree's orphans as of a recent scan. Some may have ended since. */
void orphans_add(const struct tree *tree, struct intlist *pids);
/* When that scan began, in steady microseconds. */
int64_t orphans_scanned_at(const struct tree *tree);

/* The tree with this main process or orphan may have new orphans. */
void orphans_invalidate(pid_t pid);
/* Scans if the tree's orphans were invalidated. False if it is too soon for that. */
bool orphans_update(const struct tree *tree);

/* Adds them all, main processes too, as they are now. */
void orphans_list_keeper_children(struct intlist *pids);
