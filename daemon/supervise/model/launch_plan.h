/*
 * What a release came to when its files were read and its user looked up: all that it takes to
 * start a process with no further look at the disk. Never changed, and equal ones are shared.
 */
#pragma once

#include "daemon/proc/credentials.h"
#include "src/launch/launch.h"

#include <uthash.h>

struct launch_plan {
    struct launch launch;
    json_t *file_variables; /* from env_file; NULL for none */
    struct credentials credentials;

    int references;
    char hash[17];
    unsigned journaled; /* the edition of the journal that has it */
    UT_hash_handle hh;
};

/* Takes over the first three members of `made`, and returns a new reference. */
struct launch_plan *launch_plan_share(struct launch_plan *made);
/* A new reference, or NULL. */
struct launch_plan *launch_plan_find(const char *hash);
/* Holds `plan`, which may be NULL, in `*slot`, and drops what was there. */
void launch_plan_assign(struct launch_plan **slot, struct launch_plan *plan);
void launch_plan_drop(struct launch_plan *plan);
/* Frees the members of one that was never shared. */
void launch_plan_discard(struct launch_plan *made);

json_t *launch_plan_save(const struct launch_plan *plan);
/* A new reference, or NULL. */
struct launch_plan *launch_plan_restore(const json_t *saved);
