/*
 * New folders are walked as they appear. Anything subtler (a move, a switched link, lost events)
 * is not tracked: it marks the tree outdated, and the next full walk renews what it reaches and
 * drops the rest.
 */
#include "daemon/io/watch/tree.h"

#include "daemon/io/watch/glob.h"
#include "daemon/io/watch/notifier.h"
#include "src/base/text.h"
#include "src/os/path.h"

#include <dirent.h>
#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/inotify.h>
#include <sys/stat.h>
#include <utlist.h>

#define MOVES (IN_MOVED_FROM | IN_MOVED_TO)
#define NAME_EVENTS (IN_CREATE | IN_DELETE | MOVES)
/* Not IN_CLOSE_WRITE: an app that opens its database for writing would restart for ever. */
#define CONTENT_EVENTS (IN_MODIFY | IN_ATTRIB)

/* A watched folder, or a file that is named in `watch` or reached by a link. */
struct node {
    struct listener listener;
    struct tree *tree;
    char *path;
    char *real_path; /* with links resolved */
    bool is_anchor;  /* listens to the folder above `path`, for `path` being replaced */
    bool is_new;     /* appeared while watching, so the files in it are changes */
    unsigned walk;   /* the last full walk that reached it */
    struct node *prev, *next;
};

struct tree {
    struct tree_owner *owner;
    struct glob glob;
    struct node *nodes;
    struct node *waiting; /* to be visited */
    const struct node *reading;
    DIR *entries; /* of `reading` */

    bool is_outdated;
    bool is_walking;
    unsigned walk;
    uint64_t fingerprint; /* of the names of all files, for noticing a lost deletion */
    uint64_t last_fingerprint;
    bool lost_events; /* since `lost_since`; the next full walk makes up for them */
    bool is_recovering;
    struct timespec lost_since;
};

static bool is_before(struct timespec a, struct timespec b)
{
    return a.tv_sec < b.tv_sec || (a.tv_sec == b.tv_sec && a.tv_nsec < b.tv_nsec);
}

static void node_free(struct node *node)
{
    free(node->path);
    free(node->real_path);
    free(node);
}

static void forget(struct tree *tree, struct node *node)
{
    DL_DELETE(tree->nodes, node);
    notifier_detach(&node->listener);
    node_free(node);
}

static struct node *enqueue(struct tree *tree, const char *path, const char *real_path)
{
    struct node *node = xmalloc(sizeof *node);
    *node = (struct node){.tree = tree, .path = xstrdup(path), .real_path = xstrdup(real_path)};
    DL_APPEND(tree->waiting, node);
    tree->owner->has_work(tree->owner);
    return node;
}

static void mark_outdated(struct tree *tree)
{
    tree->is_outdated = true;
    tree->owner->outdated(tree->owner);
}

static enum glob_match judge(const struct tree *tree, const char *path, const char *real_path)
{
    const struct tree_owner *owner = tree->owner;
    enum glob_match match = glob_match(&tree->glob, path);
    if (match == GLOB_MISSES || ignore_matches(owner->ignore, tree->glob.base, path) ||
        owner->is_own_file(path) || (strcmp(path, real_path) != 0 && owner->is_own_file(real_path)))
        return GLOB_MISSES;
    return match;
}

/* touch(1) sets both times. chmod and new hard links set only the change time. */
static bool was_touched(const char *path)
{
    struct stat status;
    return stat(path, &status) != 0 || !is_before(status.st_mtim, status.st_ctim);
}

static void on_entry_event(const struct node *node, uint32_t mask, const char *name)
{
    struct tree *tree = node->tree;
    AUTO_FREE char *path = path_join(node->path, name);
    AUTO_FREE char *real_path = path_join(node->real_path, name);
    enum glob_match match = judge(tree, path, real_path);
    if (match == GLOB_MISSES || ((mask & IN_ATTRIB) && !was_touched(path)))
        return;
    if (mask & NAME_EVENTS)
        mark_outdated(tree);
    if ((mask & IN_ISDIR) && (mask & IN_CREATE))
        enqueue(tree, path, real_path)->is_new = true;
    if (mask & IN_ISDIR ? mask & MOVES : match == GLOB_MATCHES)
        tree->owner->changed(tree->owner, path);
}

static void on_event(struct listener *listener, uint32_t mask, const char *name)
{
    const struct node *node = CONTAINER_OF(listener, struct node, listener);
    struct tree *tree = node->tree;
    if (mask & IN_Q_OVERFLOW) {
        if (!tree->lost_events && !tree->is_recovering)
            tree->lost_since = notifier_complete_until();
        tree->lost_events = true;
        mark_outdated(tree);
    } else if (mask & (IN_IGNORED | IN_UNMOUNT)) {
        mark_outdated(tree);
    } else if (!node->is_anchor) {
        on_entry_event(node, mask, name);
    } else if ((mask & NAME_EVENTS) && strcmp(name, path_name(node->path)) == 0) {
        mark_outdated(tree);
        tree->owner->changed(tree->owner, node->path);
    }
}

static struct node *find_twin(const struct notifier_inode *inode, const struct node *node)
{
    struct listener *listener;
    DL_FOREACH (notifier_listeners(inode), listener) {
        struct node *other = CONTAINER_OF(listener, struct node, listener);
        if (other->tree == node->tree && other->is_anchor == node->is_anchor &&
            (!node->is_anchor || strcmp(other->path, node->path) == 0))
            return other;
    }
    return NULL;
}

/* Fails for what this walk has reached by another way, which ends loops of links. */
static bool listen_to(struct tree *tree, struct node *node)
{
    AUTO_FREE char *parent = node->is_anchor ? path_parent(node->path) : NULL;
    struct notifier_inode *inode =
        notifier_watch(tree->owner->loop, parent ? parent : node->path,
                       parent ? NAME_EVENTS : NAME_EVENTS | CONTENT_EVENTS);
    if (!inode) {
        if (errno != ENOENT && errno != ENOTDIR && !(parent && errno == EACCES))
            tree->owner->cannot_watch(tree->owner, node->path, errno);
        return false;
    }
    struct node *twin = find_twin(inode, node);
    if (twin && twin->walk == tree->walk)
        return false;
    node->walk = tree->walk;
    node->listener.on_event = on_event;
    notifier_attach(inode, &node->listener);
    DL_APPEND(tree->nodes, node);
    if (twin)
        forget(tree, twin);
    return true;
}

static void visit_file(struct tree *tree, const char *path, bool is_new)
{
    struct stat status;
    if (!is_new)
        tree->fingerprint += text_hash(path, strlen(path));
    if (is_new || (tree->is_recovering && stat(path, &status) == 0 &&
                   !is_before(status.st_ctim, tree->lost_since)))
        tree->owner->changed(tree->owner, path);
}

static void visit_next_node(struct tree *tree)
{
    struct node *node = tree->waiting;
    DL_DELETE(tree->waiting, node);
    if (!listen_to(tree, node)) {
        node_free(node);
    } else if (!node->is_anchor) {
        tree->reading = node;
        tree->entries = opendir(node->path);
        if (!tree->entries && errno == ENOTDIR)
            visit_file(tree, node->path, node->is_new);
    }
}

static void visit_entry(struct tree *tree, const struct node *folder, const struct dirent *entry)
{
    AUTO_FREE char *path = path_join(folder->path, entry->d_name);
    bool is_plain = entry->d_type != DT_LNK && entry->d_type != DT_UNKNOWN;
    AUTO_FREE char *real_path =
        is_plain ? path_join(folder->real_path, entry->d_name) : realpath(path, NULL);
    /* A link to a folder above would bring in all of that folder's other contents. */
    if (!real_path || path_below(real_path, folder->real_path))
        return;
    enum glob_match match = judge(tree, path, real_path);
    if (match == GLOB_MISSES)
        return;
    struct stat status = {.st_mode = DTTOIF(entry->d_type)};
    if (!is_plain && stat(path, &status) != 0)
        return;
    bool is_match = S_ISREG(status.st_mode) && match == GLOB_MATCHES;
    if (S_ISDIR(status.st_mode) || (is_match && entry->d_type == DT_LNK))
        enqueue(tree, path, real_path)->is_new = folder->is_new;
    else if (is_match)
        visit_file(tree, path, folder->is_new);
}

static void visit_next_entry(struct tree *tree)
{
    const struct dirent *entry = readdir(tree->entries);
    if (!entry) {
        closedir(tree->entries);
        tree->entries = NULL;
    } else if (!text_equal(entry->d_name, ".") && !text_equal(entry->d_name, "..")) {
        visit_entry(tree, tree->reading, entry);
    }
}

static void finish_walk(struct tree *tree)
{
    struct node *node;
    struct node *next;
    DL_FOREACH_SAFE (tree->nodes, node, next)
        if (node->walk != tree->walk)
            forget(tree, node);
    if (tree->is_recovering && tree->fingerprint != tree->last_fingerprint)
        tree->owner->changed(tree->owner, tree->glob.base);
    tree->last_fingerprint = tree->fingerprint;
    tree->is_walking = tree->is_recovering = false;
}

bool tree_step(struct tree *tree)
{
    if (tree->entries)
        visit_next_entry(tree);
    else if (tree->waiting)
        visit_next_node(tree);
    else if (tree->is_walking)
        finish_walk(tree);
    else
        return false;
    return true;
}

/* The root can be replaced, a link on the way to it switched, or a missing part created. */
static void enqueue_anchors(struct tree *tree)
{
    const char *base = tree->glob.base;
    for (const char *end = base; *end && end[1];) {
        end = strchrnul(end + 1, '/');
        AUTO_FREE char *path = xstrndup(base, end - base);
        struct stat status;
        bool is_missing = lstat(path, &status) != 0;
        if (is_missing || !*end || S_ISLNK(status.st_mode))
            enqueue(tree, path, path)->is_anchor = true;
        if (is_missing)
            break;
    }
}

void tree_refresh(struct tree *tree)
{
    if (!tree->is_outdated)
        return;
    tree->is_outdated = false;
    tree->is_walking = true;
    tree->is_recovering = tree->lost_events;
    tree->lost_events = false;
    tree->fingerprint = 0;
    tree->walk++;
    enqueue_anchors(tree);
    AUTO_FREE char *real_path = realpath(tree->glob.base, NULL);
    enqueue(tree, tree->glob.base, real_path ? real_path : tree->glob.base);
}

struct tree *tree_new(struct tree_owner *owner, const char *cwd, const char *pattern)
{
    struct tree *tree = xmalloc(sizeof *tree);
    *tree = (struct tree){.owner = owner, .is_outdated = true};
    glob_init(&tree->glob, cwd, pattern);
    return tree;
}

void tree_free(struct tree *tree)
{
    struct node *node;
    struct node *next;
    if (tree->entries)
        closedir(tree->entries);
    DL_FOREACH_SAFE (tree->nodes, node, next)
        forget(tree, node);
    DL_FOREACH_SAFE (tree->waiting, node, next)
        node_free(node);
    glob_free(&tree->glob);
    free(tree);
}
