/* Reports changes to an app's files: `watch`, `ignore_watch` and `watch_delay`. */
#pragma once

#include "src/config/app_config.h"

#include <uv.h>

struct watch;

struct watch_hooks {
    /* Once per burst of changes, with the first path. It may call watch_stop(). */
    void (*changed)(void *data, const char *path);
    /* Some files cannot be watched: why, and the cure. */
    void (*trouble)(void *data, const char *text);
    /* Paths that pm writes itself. */
    bool (*is_own_file)(const char *path);
};

/* Large trees are walked in slices between loop turns. Copies what it needs from `config`. */
struct watch *watch_start(uv_loop_t *loop, const struct app_config *config,
                          const struct watch_hooks *hooks, void *data);
void watch_stop(struct watch *watch);
