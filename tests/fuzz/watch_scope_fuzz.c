/* Three lines: an entry of `watch`, one of `ignore_watch`, and a path below the watched root. */
#include "daemon/io/watch/scope.h"
#include "src/os/path.h"

#include <assert.h>
#include <string.h>

static void check_path(const struct watch_scope *scope, const struct glob *root, const char *below)
{
    AUTO_FREE char *path = path_join(root->base, below);
    assert(root->base[0] == '/');
    assert(watch_scope_match(scope, root, root->base) != GLOB_MISSES);
    if (watch_scope_match(scope, root, path) == GLOB_MISSES)
        return;
    assert(path_below(root->base, path));
    /* A walk gets there only through the folders above. */
    AUTO_FREE char *parent = path_parent(path);
    assert(strcmp(path, root->base) == 0 || glob_match(root, parent) != GLOB_MISSES);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    AUTO_FREE char *text = xstrndup((const char *)data, size);
    char *rest = text;
    const char *watched = strsep(&rest, "\n"), *ignored = strsep(&rest, "\n");
    if (!rest)
        return 0;
    json_auto_t *watch = json_pack("[o]", json_string_nocheck(watched));
    json_auto_t *ignore = *ignored ? json_pack("[o]", json_string_nocheck(ignored)) : NULL;
    struct watch_scope scope;
    watch_scope_init(&scope,
                     &(struct app_config){.cwd = "/app", .watch = watch, .ignore_watch = ignore});
    for (size_t i = 0; i < scope.root_count; i++)
        check_path(&scope, &scope.roots[i], rest);
    watch_scope_free(&scope);
    return 0;
}
