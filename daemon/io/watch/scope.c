#include "daemon/io/watch/scope.h"

#include "daemon/io/watch/ignore.h"

#include <stdlib.h>

void watch_scope_init(struct watch_scope *scope, const struct app_config *config)
{
    AUTO_STRLIST struct strlist ignored = {0};
    for (size_t i = 0; i < json_array_size(config->ignore_watch); i++)
        strlist_add(&ignored, json_string_value(json_array_get(config->ignore_watch, i)));
    scope->ignore = ignore_new(config->cwd, config->ignore_watch ? &ignored : NULL);

    AUTO_STRLIST struct strlist roots = {0};
    for (size_t i = 0; i < json_array_size(config->watch); i++) {
        const char *entry = json_string_value(json_array_get(config->watch, i));
        if (*entry == '!')
            ignore_add_path(scope->ignore, entry + 1);
        else
            glob_expand_braces(entry, &roots);
    }
    scope->root_count = roots.count;
    scope->roots = xcalloc(roots.count + 1, sizeof *scope->roots);
    for (size_t i = 0; i < roots.count; i++)
        glob_init(&scope->roots[i], config->cwd, roots.items[i]);
}

void watch_scope_free(struct watch_scope *scope)
{
    for (size_t i = 0; i < scope->root_count; i++)
        glob_free(&scope->roots[i]);
    free(scope->roots);
    ignore_free(scope->ignore);
}

enum glob_match watch_scope_match(const struct watch_scope *scope, const struct glob *root,
                                  const char *path)
{
    enum glob_match match = glob_match(root, path);
    return match == GLOB_MISSES || ignore_matches(scope->ignore, root->base, path) ? GLOB_MISSES
                                                                                   : match;
}
