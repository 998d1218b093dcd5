/* Turns the changes in an app's trees into one report a burst, and lends the trees loop time. */
#include "daemon/io/watch/watch.h"

#include "daemon/io/watch/glob.h"
#include "daemon/io/watch/tree.h"
#include "src/os/clock.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

#define SLICE_US 2000
#define MIN_QUIET_MS 200
/* A file that never stops changing must not hide the others for ever. */
#define MAX_BURST_MS 10000

/* A burst is reported only once the trees are up to date, so no later change can be missed. */
enum phase {
    PHASE_LISTENING,
    PHASE_BURST_OVER,
    PHASE_REFRESHING
};

struct watch {
    struct tree_owner owner;
    struct tree **trees;
    size_t tree_count;
    struct watch_hooks hooks;
    void *data;

    uv_timer_t quiet_timer;
    uv_idle_t walker;
    int open_handles;
    uint64_t quiet_ms;
    uint64_t burst_began;
    enum phase phase;
    char *first_change;
    char *trouble; /* not reported yet */
    uint64_t causes_told;
};

static void report(struct watch *watch)
{
    AUTO_FREE char *path = watch->first_change;
    watch->first_change = NULL;
    if (path)
        watch->hooks.changed(watch->data, path);
}

static bool walk_a_slice(struct watch *watch)
{
    int64_t deadline = clock_steady_us() + SLICE_US;
    for (size_t i = 0; i < watch->tree_count; i++)
        while (tree_step(watch->trees[i]))
            if (clock_steady_us() > deadline)
                return false;
    return true;
}

static void on_idle(uv_idle_t *walker)
{
    struct watch *watch = walker->data;
    bool is_finished = walk_a_slice(watch);
    AUTO_FREE char *trouble = watch->trouble;
    watch->trouble = NULL;
    if (trouble)
        watch->hooks.trouble(watch->data, trouble);
    if (!is_finished || uv_is_closing((uv_handle_t *)walker))
        return;
    if (watch->phase == PHASE_BURST_OVER) {
        watch->phase = PHASE_REFRESHING;
        for (size_t i = 0; i < watch->tree_count; i++)
            tree_refresh(watch->trees[i]);
        return;
    }
    uv_idle_stop(walker);
    if (watch->phase == PHASE_REFRESHING) {
        watch->phase = PHASE_LISTENING;
        report(watch);
    }
}

static void on_has_work(struct tree_owner *owner)
{
    uv_idle_start(&CONTAINER_OF(owner, struct watch, owner)->walker, on_idle);
}

static void on_quiet(uv_timer_t *timer)
{
    struct watch *watch = timer->data;
    watch->phase = PHASE_BURST_OVER;
    on_has_work(&watch->owner);
}

static void extend_burst(struct tree_owner *owner)
{
    struct watch *watch = CONTAINER_OF(owner, struct watch, owner);
    uint64_t now = uv_now(owner->loop);
    if (!uv_is_active((uv_handle_t *)&watch->quiet_timer))
        watch->burst_began = now;
    if (now - watch->burst_began < MAX_BURST_MS)
        uv_timer_start(&watch->quiet_timer, on_quiet, watch->quiet_ms, 0);
}

static void on_changed(struct tree_owner *owner, const char *path)
{
    struct watch *watch = CONTAINER_OF(owner, struct watch, owner);
    if (!watch->first_change)
        watch->first_change = xstrdup(path);
    extend_burst(owner);
}

static const char *explain(int cause)
{
    if (cause == ENOSPC)
        return "the limit on inotify watches is reached; add folders to ignore_watch, or raise it "
               "with: sysctl fs.inotify.max_user_watches=524288";
    if (cause == EMFILE)
        return "the limit on inotify instances or open files is reached; raise the first with: "
               "sysctl fs.inotify.max_user_instances=1024";
    if (cause == EACCES)
        return "it cannot be read; allow that, or add it to ignore_watch";
    return strerror(cause);
}

/* Each cause is told once: a limit fails thousands of folders, at every walk. */
static void on_cannot_watch(struct tree_owner *owner, const char *path, int cause)
{
    struct watch *watch = CONTAINER_OF(owner, struct watch, owner);
    uint64_t bit = UINT64_C(1) << (unsigned)cause % 64;
    if (watch->trouble || (watch->causes_told & bit))
        return;
    watch->causes_told |= bit;
    watch->trouble = xasprintf("cannot watch %s: %s", path, explain(cause));
}

static void plant_trees(struct watch *watch, const struct app_config *config)
{
    AUTO_STRLIST struct strlist ignored = {0};
    for (size_t i = 0; i < json_array_size(config->ignore_watch); i++)
        strlist_add(&ignored, json_string_value(json_array_get(config->ignore_watch, i)));
    watch->owner.ignore = ignore_new(config->cwd, config->ignore_watch ? &ignored : NULL);

    AUTO_STRLIST struct strlist roots = {0};
    for (size_t i = 0; i < json_array_size(config->watch); i++) {
        const char *entry = json_string_value(json_array_get(config->watch, i));
        if (*entry == '!')
            ignore_add_path(watch->owner.ignore, entry + 1);
        else
            glob_expand_braces(entry, &roots);
    }
    watch->trees = xcalloc(roots.count + 1, sizeof(struct tree *));
    for (size_t i = 0; i < roots.count; i++)
        watch->trees[watch->tree_count++] = tree_new(&watch->owner, config->cwd, roots.items[i]);
}

struct watch *watch_start(uv_loop_t *loop, const struct app_config *config,
                          const struct watch_hooks *hooks, void *data)
{
    struct watch *watch = xmalloc(sizeof *watch);
    *watch = (struct watch){
        .owner = {.loop = loop,
                  .is_own_file = hooks->is_own_file,
                  .changed = on_changed,
                  .outdated = extend_burst,
                  .has_work = on_has_work,
                  .cannot_watch = on_cannot_watch},
        .hooks = *hooks,
        .data = data,
        .open_handles = 2,
        .quiet_ms = config->watch_delay > MIN_QUIET_MS ? config->watch_delay : MIN_QUIET_MS,
    };
    uv_timer_init(loop, &watch->quiet_timer);
    uv_idle_init(loop, &watch->walker);
    watch->quiet_timer.data = watch->walker.data = watch;
    plant_trees(watch, config);
    for (size_t i = 0; i < watch->tree_count; i++)
        tree_refresh(watch->trees[i]);
    walk_a_slice(watch); /* most trees are watched in full by the time this returns */
    return watch;
}

static void on_closed(uv_handle_t *handle)
{
    struct watch *watch = handle->data;
    if (--watch->open_handles == 0)
        free(watch);
}

void watch_stop(struct watch *watch)
{
    for (size_t i = 0; i < watch->tree_count; i++)
        tree_free(watch->trees[i]);
    free(watch->trees);
    ignore_free(watch->owner.ignore);
    free(watch->first_change);
    free(watch->trouble);
    uv_close((uv_handle_t *)&watch->quiet_timer, on_closed);
    uv_close((uv_handle_t *)&watch->walker, on_closed);
}
