/* One version of an app's settings, with the environment of whoever asked for it. Never changed. */
#pragma once

#include "src/launch/launch.h"

#include <uthash.h>

/* A thousand apps from one command share one copy. */
struct caller_env {
    int references;
    char hash[17];
    json_t *variables;
    unsigned written[3]; /* see persist/records.h */
    UT_hash_handle hh;
};

struct release {
    int references;
    int serial;
    unsigned journaled;
    json_t *spec;
    struct caller_env *caller;
    struct app_config config;
    /* As last resolved; `script` is NULL before the first time. */
    char *script;
    char *interpreter;
    bool cluster;
};

/* An object of strings. */
bool caller_env_is_valid(json_t *variables);
/* These three return a new reference. */
struct caller_env *caller_env_get(json_t *variables);
struct caller_env *caller_env_find(const char *hash);
/* The daemon's own. */
struct caller_env *caller_env_default(void);
void caller_env_drop(struct caller_env *caller);

/* Keeps a reference of its own to both. `serial` is 0 for a new one. */
struct release *release_new(json_t *spec, struct caller_env *caller, int serial);
struct release *release_hold(struct release *release);
void release_drop(struct release *release);
/* Holds `release`, which may be NULL, in `*slot`, and drops what was there. */
void release_assign(struct release **slot, struct release *release);

/* Whether any app has depends_on. Most lists have none, and skip the search for dependents. */
bool releases_have_dependencies(void);

/* What to execute now. Returns the app's own environment, or NULL. `warnings` may be NULL. */
json_t *release_resolve(struct release *release, struct launch *launch, struct strlist *warnings,
                        struct error *error);
/* The same, only to learn whether it would work. */
bool release_check(struct release *release, struct strlist *warnings, struct error *error);
/* Makes sure that `script`, `interpreter` and `cluster` are set. */
const struct release *release_described(struct release *release);
