/* Which paths `watch` and `ignore_watch` select. It touches no file, and suits any thread. */
#pragma once

#include "daemon/io/watch/glob.h"
#include "src/config/app_config.h"

struct watch_scope {
    struct glob *roots; /* one for each entry of `watch`, with braces expanded */
    size_t root_count;
    struct ignore *ignore;
};

/* Copies what it needs from `config`. */
void watch_scope_init(struct watch_scope *scope, const struct app_config *config);
void watch_scope_free(struct watch_scope *scope);
enum glob_match watch_scope_match(const struct watch_scope *scope, const struct glob *root,
                                  const char *path);
