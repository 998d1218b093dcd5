/* One version of an app's settings, with the environment of whoever asked for it. */
#pragma once

#include "daemon/supervise/model/launch_plan.h"

/* A thousand apps from one command share one copy. */
struct caller_env {
    int references;
    char hash[17];
    json_t *variables;
    unsigned written[3]; /* see storage/records.h */
    UT_hash_handle hh;
};

struct release {
    int references;
    int serial;
    unsigned journaled;
    /* These three never change, so a background thread may read them. */
    json_t *spec;
    struct caller_env *caller;
    struct app_config config;
    struct launch_plan *plan; /* as last resolved; NULL before the first time */
    bool plan_is_fresh;       /* the next start may use it as it is */
    bool is_resolving;        /* for a start */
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

/* The app's own variables under `plan`, which may be NULL. */
json_t *release_environment(const struct release *release, const struct launch_plan *plan);
/* Whether its instances are a cluster. Before it is resolved, this goes by the settings. */
bool release_is_cluster(const struct release *release);
void release_set_plan(struct release *release, struct launch_plan *plan);
/* The files may have changed, so the next start reads them again. */
void release_expire_plan(struct release *release);
