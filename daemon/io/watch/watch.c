/*
 * The loop's side of watching: turns events into one report a burst, and hands whatever needs the
 * filesystem to a walk. Events that were missed, as before the first walk or between two daemons,
 * are made up for from the files' change times.
 */
#include "daemon/io/watch/watch.h"

#include "daemon/io/watch/watched_tree.h"
#include "daemon/loop/background.h"
#include "src/base/json.h"
#include "src/os/clock.h"
#include "src/os/home.h"
#include "src/os/path.h"

#include <errno.h>
#include <sys/param.h>

#define MIN_QUIET_MS 200
/* A file that never stops changing must not hide the others for ever. */
#define MAX_BURST_MS 10000
#define START_PATIENCE_MS 1000
#define CHECKPOINT_MS 100
#define RESUME_DELAY_MS 100
#define RETRY_MS 5000
/* So many events may wait for a walk. Any more count as missed. */
#define MAX_BACKLOG 4096

struct watch {
    struct watched_tree tree;
    struct watch_hooks hooks;
    void *data;
    bool holds_notifier;

    struct walk next;    /* what events have asked for */
    size_t backlog;      /* how many did */
    struct walk current; /* the background's, while `is_walking` */
    bool is_walking;
    bool is_outdated; /* the layout may have changed since the last full walk */
    bool has_missed_events;
    int64_t seen_until; /* earlier changes are reported, or `first_change` stands for them */
    uint64_t fingerprint;
    uint64_t known_causes;

    int64_t quiet_ms;
    int64_t burst_began;
    bool burst_is_over;
    bool reports_after_walk;
    char *first_change;
    bool needs_checkpoint;
    bool has_failed;
    struct timer *quiet_timer, *checkpoint_timer, *start_timer, *catch_up_timer;
};

static void advance(struct watch *watch);
static void start_walk(struct watch *watch, bool is_full);
static void catch_up(void *data);

static void update_seen_until(struct watch *watch)
{
    if (!watch->is_walking && !watch->has_missed_events && watch->backlog == 0)
        watch->seen_until = notifier_complete_until();
}

static void on_checkpoint(void *data)
{
    struct watch *watch = data;
    update_seen_until(watch);
    if (watch->needs_checkpoint)
        timer_set(&watch->checkpoint_timer, clock_steady_ms() + CHECKPOINT_MS, on_checkpoint,
                  watch);
    watch->needs_checkpoint = false;
    watch->hooks.progressed(watch->data);
}

/*
 * Moves `seen_until` past an event, or else a later walk would take its change time for a missed
 * change. That needs a checkpoint in a later tick of the clock than the last event.
 */
static void checkpoint_soon(struct watch *watch)
{
    if (watch->checkpoint_timer)
        watch->needs_checkpoint = true;
    else
        timer_set(&watch->checkpoint_timer, clock_steady_ms() + CHECKPOINT_MS, on_checkpoint,
                  watch);
}

static void on_quiet(void *data)
{
    struct watch *watch = data;
    watch->burst_is_over = true;
    advance(watch);
}

static void extend_burst(struct watch *watch)
{
    int64_t now = clock_steady_ms();
    if (!watch->quiet_timer)
        watch->burst_began = now;
    if (now - watch->burst_began < MAX_BURST_MS)
        timer_set(&watch->quiet_timer, now + watch->quiet_ms, on_quiet, watch);
}

static void note_change(struct watch *watch, const char *path)
{
    if (!watch->first_change)
        watch->first_change = xstrdup(path);
    extend_burst(watch);
    checkpoint_soon(watch);
}

static void note_outdated(struct watch *watch)
{
    watch->is_outdated = true;
    extend_burst(watch);
}

static void note_missed_events(struct watch *watch)
{
    watch->has_missed_events = true;
    note_outdated(watch);
}

static bool grow_backlog(struct watch *watch)
{
    if (watch->backlog == MAX_BACKLOG) {
        note_missed_events(watch);
        return false;
    }
    watch->backlog++;
    return true;
}

static void on_entry_event(struct watch *watch, const struct watch_node *node, uint32_t mask,
                           const char *name)
{
    AUTO_FREE char *path = path_join(node->path, name);
    enum glob_match match = watch_scope_match(&watch->tree.scope, node->root, path);
    if (match == GLOB_MISSES)
        return;
    checkpoint_soon(watch);
    AUTO_FREE char *real_path = path_join(node->real_path, name);
    if (watched_tree_is_own(&watch->tree, path, real_path))
        return;
    if (mask & NAME_EVENTS)
        note_outdated(watch);
    if (mask & IN_ISDIR) {
        if (mask & IN_MOVE)
            note_change(watch, path);
        else if ((mask & IN_CREATE) && grow_backlog(watch))
            walk_add(&watch->next, &watch->tree, node->root, xstrdup(path), xstrdup(real_path))
                ->is_new = true;
    } else if (match == GLOB_MATCHES) {
        if (!(mask & IN_ATTRIB))
            note_change(watch, path);
        else if (grow_backlog(watch))
            strlist_add(&watch->next.touched, path);
    }
    if (watch->backlog > 0 && !watch->is_walking)
        start_walk(watch, false);
}

static void on_event(struct notifier_subscription *subscription, uint32_t mask, const char *name)
{
    const struct watch_node *node = CONTAINER_OF(subscription, struct watch_node, subscription);
    struct watch *watch = CONTAINER_OF(node->tree, struct watch, tree);
    if (watch->tree.is_abandoned)
        return;
    if (mask & IN_Q_OVERFLOW) {
        note_missed_events(watch);
    } else if (mask & (IN_IGNORED | IN_UNMOUNT)) {
        note_outdated(watch);
    } else if (!node->is_anchor) {
        on_entry_event(watch, node, mask, name);
    } else if ((mask & NAME_EVENTS) && strcmp(name, path_name(node->path)) == 0) {
        note_outdated(watch);
        note_change(watch, node->path);
    }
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
        return "the app's user cannot read it; allow that, or add it to ignore_watch";
    return strerror(cause);
}

static void tell_trouble(const struct watch *watch, const char *what, const char *why)
{
    AUTO_FREE char *text = xasprintf("cannot watch %s: %s", what, why);
    watch->hooks.trouble(watch->data, text);
}

static void retry_later(struct watch *watch, const char *failure)
{
    if (!watch->has_failed)
        tell_trouble(watch, "its files", failure);
    watch->has_failed = watch->has_missed_events = watch->is_outdated = true;
    timer_set(&watch->catch_up_timer, clock_steady_ms() + RETRY_MS, catch_up, watch);
}

static void catch_up(void *data)
{
    struct watch *watch = data;
    watch->holds_notifier = watch->holds_notifier || notifier_hold();
    if (!watch->holds_notifier)
        retry_later(watch, explain(errno));
    else if (watch->is_walking)
        note_outdated(watch);
    else
        start_walk(watch, true);
}

static void end_start(void *data)
{
    struct watch *watch = data;
    timer_cancel(&watch->start_timer);
    watch->hooks.progressed(watch->data);
}

static void free_tree(void *watch)
{
    watched_tree_free(&((struct watch *)watch)->tree);
}

static void on_tree_freed(void *data)
{
    struct watch *watch = data;
    if (watch->holds_notifier)
        notifier_drop();
    walk_free(&watch->next);
    walk_free(&watch->current);
    free(watch->first_change);
    free(watch);
}

static void run_walk(void *data)
{
    struct watch *watch = data;
    watched_tree_walk(&watch->tree, &watch->current);
}

static void on_walk_done(void *data)
{
    struct watch *watch = data;
    struct walk *walk = &watch->current;
    watch->is_walking = false;
    if (watch->tree.is_abandoned) {
        background_run(NULL, free_tree, on_tree_freed, watch);
        return;
    }
    watch->fingerprint = walk->fingerprint;
    watch->known_causes = walk->known_causes;
    if (walk->failure)
        retry_later(watch, walk->failure);
    if (walk->unwatchable)
        tell_trouble(watch, walk->unwatchable, explain(walk->cause));
    if (walk->first_change)
        note_change(watch, walk->first_change);
    walk_free(walk);
    checkpoint_soon(watch);
    if (watch->start_timer)
        end_start(watch);
    advance(watch);
}

static void start_walk(struct watch *watch, bool is_full)
{
    struct walk *walk = &watch->current;
    *walk = watch->next;
    watch->next = (struct walk){0};
    watch->backlog = 0;
    walk->fingerprint = watch->fingerprint;
    walk->known_causes = watch->known_causes;
    walk->is_full = is_full;
    if (is_full) {
        walk->missed_since = watch->has_missed_events ? watch->seen_until : 0;
        watch->is_outdated = watch->has_missed_events = false;
    }
    watch->is_walking = true;
    background_run(NULL, run_walk, on_walk_done, watch);
}

static void report(struct watch *watch)
{
    AUTO_FREE char *path = watch->first_change;
    watch->first_change = NULL;
    if (path)
        watch->hooks.changed(watch->data, path);
}

/* A burst is reported only once the tree is up to date, so no later change can be missed. */
static void advance(struct watch *watch)
{
    if (watch->is_walking)
        return;
    bool needs_full_walk = watch->burst_is_over && watch->is_outdated && watch->holds_notifier;
    bool reports = watch->reports_after_walk || (watch->burst_is_over && !needs_full_walk);
    watch->reports_after_walk = needs_full_walk;
    watch->burst_is_over = false;
    if (needs_full_walk || watch->backlog > 0)
        start_walk(watch, needs_full_walk);
    if (reports)
        report(watch);
}

static void resume(struct watch *watch, const json_t *saved)
{
    watch->seen_until = json_get_int(saved, "seen_until", watch->seen_until);
    watch->fingerprint = (uint64_t)json_get_int(saved, "fingerprint", 0);
    /* By then the new daemon has opened its logs, and knows them for its own. */
    timer_set(&watch->catch_up_timer, clock_steady_ms() + RESUME_DELAY_MS, catch_up, watch);
    if (json_get_str(saved, "changed"))
        note_change(watch, json_get_str(saved, "changed"));
}

struct watch *watch_start(const struct app_config *config, const json_t *saved,
                          const struct watch_hooks *hooks, void *data)
{
    struct watch *watch = xmalloc(sizeof *watch);
    *watch = (struct watch){
        .tree = {.user = config->uid ? xstrdup(config->uid) : NULL,
                 .group = config->gid ? xstrdup(config->gid) : NULL,
                 .own_folder = home_folder(),
                 .is_own_file = hooks->is_own_file,
                 .on_event = on_event},
        .hooks = *hooks,
        .data = data,
        .is_outdated = true,
        .has_missed_events = true,
        /* Not the coarse clock, which would take in a file that was written just before. */
        .seen_until = change_time_now(CLOCK_REALTIME),
        .quiet_ms = MAX(config->watch_delay, MIN_QUIET_MS),
    };
    watch_scope_init(&watch->tree.scope, config);
    timer_set(&watch->start_timer, clock_steady_ms() + START_PATIENCE_MS, end_start, watch);
    if (saved)
        resume(watch, saved);
    else
        catch_up(watch);
    return watch;
}

void watch_stop(struct watch *watch)
{
    watch->tree.is_abandoned = true;
    timer_cancel(&watch->quiet_timer);
    timer_cancel(&watch->checkpoint_timer);
    timer_cancel(&watch->start_timer);
    timer_cancel(&watch->catch_up_timer);
    if (!watch->is_walking)
        background_run(NULL, free_tree, on_tree_freed, watch);
}

json_t *watch_save(struct watch *watch)
{
    update_seen_until(watch);
    json_t *saved = json_object();
    json_put_int(saved, "seen_until", watch->seen_until);
    json_put_int(saved, "fingerprint", (int64_t)watch->fingerprint);
    if (watch->first_change)
        json_put_str(saved, "changed", watch->first_change);
    return saved;
}

bool watch_is_starting(const struct watch *watch)
{
    return watch->start_timer != NULL;
}
