/* Reports changes to an app's files: `watch`, `ignore_watch` and `watch_delay`. */
#pragma once

#include "src/config/app_config.h"

struct watch;

struct watch_hooks {
    /* Once per burst of changes, with the first path. It may call watch_stop(). */
    void (*changed)(void *data, const char *path);
    /* Some files cannot be watched: why, and the cure. */
    void (*trouble)(void *data, const char *text);
    /* watch_save() or watch_is_starting() has a new answer. */
    void (*progressed)(void *data);
    /* Paths that pm writes itself, besides those in its home. Called on any thread. */
    bool (*is_own_file)(const char *path);
};

/*
 * Changes count from now on or, with `saved`, from where that watch left off. Copies what it needs
 * from `config`.
 */
struct watch *watch_start(const struct app_config *config, const json_t *saved,
                          const struct watch_hooks *hooks, void *data);
void watch_stop(struct watch *watch);
json_t *watch_save(struct watch *watch);
/* True until the first walk ends, for a second at most. A deletion may go unnoticed until then. */
bool watch_is_starting(const struct watch *watch);
