/*
 * What a release came to when its files were read and its user looked up: all that it takes to start
 * a process with no further look at the disk. Never changed, and equal ones are shared.
 */
#pragma once

#include "daemon/proc/credentials.h"
#include "src/launch/launch.h"

#include <uthash.h>

struct plan {
    struct launch launch;
    json_t *file_variables; /* from env_file; NULL for none */
    struct credentials credentials;

    int references;
    char hash[17];
    unsigned journaled; /* the edition of the journal that has it */
    UT_hash_handle hh;
};

/* Takes over the first three members of `made`, and returns a new reference. */
struct plan *plan_share(struct plan *made);
/* A new reference, or NULL. */
struct plan *plan_find(const char *hash);
/* Holds `plan`, which may be NULL, in `*slot`, and drops what was there. */
void plan_assign(struct plan **slot, struct plan *plan);
void plan_drop(struct plan *plan);
/* Frees the members of one that was never shared. */
void plan_discard(struct plan *made);

json_t *plan_save(const struct plan *plan);
/* A new reference, or NULL. */
struct plan *plan_restore(const json_t *saved);
