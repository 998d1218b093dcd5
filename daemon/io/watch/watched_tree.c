/*
 * New folders are walked as they appear. Anything subtler (a move, a switched link, lost events)
 * is not tracked: the next full walk renews what it reaches and drops the rest.
 */
#include "daemon/io/watch/watched_tree.h"

#include "src/base/text.h"
#include "src/os/path.h"

#include <dirent.h>
#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <utlist.h>

/* Not IN_CLOSE_WRITE: an app that opens its database for writing would restart for ever. */
#define CONTENT_EVENTS (IN_MODIFY | IN_ATTRIB)
#define CLOCK_SKEW_NS 1000000000

struct walker {
    struct watched_tree *tree;
    struct walk *walk;
    uint64_t fingerprint;
    ino_t folder_inode;   /* of the one being read */
    char *changed_folder; /* one whose entries changed while events were missed */
};

struct watch_node *walk_add(struct walk *walk, struct watched_tree *tree, const struct glob *root,
                            char *path, char *real_path)
{
    struct watch_node *node = xcalloc(1, sizeof *node);
    node->tree = tree;
    node->root = root;
    node->path = path;
    node->real_path = real_path;
    node->subscription.on_event = tree->on_event;
    DL_APPEND(walk->waiting, node);
    return node;
}

static void node_free(struct watch_node *node)
{
    free(node->path);
    free(node->real_path);
    free(node);
}

void walk_free(struct walk *walk)
{
    struct watch_node *node, *next;
    DL_FOREACH_SAFE (walk->waiting, node, next)
        node_free(node);
    strlist_free(&walk->touched);
    free(walk->first_change);
    free(walk->failure);
    free(walk->unwatchable);
    *walk = (struct walk){0};
}

bool watched_tree_is_own(const struct watched_tree *tree, const char *path, const char *real_path)
{
    return path_below(tree->real_own_folder, real_path) || tree->is_own_file(path) ||
           (strcmp(path, real_path) != 0 && tree->is_own_file(real_path));
}

static void note_change(struct walk *walk, const char *path)
{
    if (!walk->first_change)
        walk->first_change = xstrdup(path);
}

/* Each cause is noted once: a limit fails thousands of folders, at every walk. */
static void note_unwatchable(struct walk *walk, const char *path, int cause)
{
    uint64_t bit = UINT64_C(1) << (unsigned)cause % 64;
    if (cause == ENOENT || cause == ENOTDIR || walk->unwatchable || (walk->known_causes & bit))
        return;
    walk->known_causes |= bit;
    walk->cause = cause;
    walk->unwatchable = xstrdup(path);
}

/* A time in the future was stamped by another clock, and says nothing. */
static bool was_missed(const struct walk *walk, const struct stat *status)
{
    int64_t changed_at = change_time_of(status->st_ctim);
    return walk->missed_since && changed_at >= walk->missed_since &&
           changed_at < change_time_now(CLOCK_REALTIME) + CLOCK_SKEW_NS;
}

static void forget(struct watched_tree *tree, struct watch_node *node)
{
    HASH_DEL(tree->nodes, node);
    notifier_unsubscribe(&node->subscription);
    node_free(node);
}

/* Fails for what this walk has reached by another way, which ends loops of links. */
static bool subscribe(const struct walker *walker, struct watch_node *node, const char *path)
{
    struct watched_tree *tree = walker->tree;
    if (!notifier_subscribe(&node->subscription, path,
                            node->is_anchor ? NAME_EVENTS : NAME_EVENTS | CONTENT_EVENTS)) {
        if (!node->is_anchor || errno != EACCES)
            note_unwatchable(walker->walk, node->path, errno);
        return false;
    }
    node->key[0] = node->subscription.descriptor;
    node->key[1] = node->root - tree->scope.roots;
    node->key[2] = node->is_anchor ? strlen(node->path) : 0;
    node->reached_by = tree->full_walks;
    struct watch_node *twin;
    HASH_FIND(hh, tree->nodes, node->key, sizeof node->key, twin);
    if (twin && twin->reached_by == node->reached_by) {
        notifier_unsubscribe(&node->subscription);
        return false;
    }
    if (twin)
        forget(tree, twin);
    HASH_ADD(hh, tree->nodes, key, sizeof node->key, node);
    return true;
}

static void visit_file(struct walker *walker, const char *path, const char *real_path, bool is_new)
{
    struct walk *walk = walker->walk;
    struct stat status;
    walker->fingerprint += text_hash(real_path, strlen(real_path)) ^ walker->folder_inode;
    if (is_new || (walk->missed_since && !walk->first_change && stat(path, &status) == 0 &&
                   was_missed(walk, &status)))
        note_change(walk, path);
}

static void visit_entry(struct walker *walker, const struct watch_node *folder,
                        const struct dirent *entry)
{
    struct watched_tree *tree = walker->tree;
    AUTO_FREE char *path = path_join(folder->path, entry->d_name);
    enum glob_match match = watch_scope_match(&tree->scope, folder->root, path);
    if (match == GLOB_MISSES)
        return;
    bool is_plain = entry->d_type != DT_LNK && entry->d_type != DT_UNKNOWN;
    AUTO_FREE char *real_path =
        is_plain ? path_join(folder->real_path, entry->d_name) : realpath(path, NULL);
    /* A link to a folder above would bring in all of that folder's other contents. */
    if (!real_path || path_below(real_path, folder->real_path) ||
        watched_tree_is_own(tree, path, real_path))
        return;
    struct stat status = {.st_mode = DTTOIF(entry->d_type)};
    if (!is_plain && stat(path, &status) != 0)
        return;
    bool is_match = S_ISREG(status.st_mode) && match == GLOB_MATCHES;
    if (S_ISDIR(status.st_mode) || (is_match && entry->d_type == DT_LNK))
        walk_add(walker->walk, tree, folder->root, xstrdup(path), xstrdup(real_path))->is_new =
            folder->is_new;
    else if (is_match)
        visit_file(walker, path, real_path, folder->is_new);
}

static void read_folder(struct walker *walker, const struct watch_node *folder)
{
    DIR *entries = opendir(folder->path);
    if (!entries)
        return;
    for (const struct dirent *entry; !walker->tree->is_abandoned && (entry = readdir(entries));)
        if (!text_equal(entry->d_name, ".") && !text_equal(entry->d_name, ".."))
            visit_entry(walker, folder, entry);
    closedir(entries);
}

static void visit_node(struct walker *walker, struct watch_node *node)
{
    AUTO_FREE char *path = node->is_anchor ? path_parent(node->path) : xstrdup(node->path);
    if (!subscribe(walker, node, path)) {
        node_free(node);
        return;
    }
    struct stat status;
    if (stat(path, &status) != 0)
        return;
    if (!S_ISDIR(status.st_mode)) {
        walker->folder_inode = 0;
        visit_file(walker, node->path, node->real_path, node->is_new);
        return;
    }
    if (was_missed(walker->walk, &status)) {
        free(walker->changed_folder);
        walker->changed_folder = xstrdup(node->path);
    }
    walker->folder_inode = status.st_ino;
    if (!node->is_anchor)
        read_folder(walker, node);
}

static void visit_waiting(struct walker *walker)
{
    for (struct watch_node *node; !walker->tree->is_abandoned && (node = walker->walk->waiting);) {
        DL_DELETE(walker->walk->waiting, node);
        visit_node(walker, node);
    }
}

/* The root can be replaced, a link on the way to it switched, or a missing part created. */
static void add_anchors(const struct walker *walker, const struct glob *root)
{
    for (const char *end = root->base; *end && end[1];) {
        end = strchrnul(end + 1, '/');
        AUTO_FREE char *path = xstrndup(root->base, end - root->base);
        struct stat status;
        bool is_missing = lstat(path, &status) != 0;
        if (is_missing || !*end || S_ISLNK(status.st_mode))
            walk_add(walker->walk, walker->tree, root, xstrdup(path), xstrdup(path))->is_anchor =
                true;
        if (is_missing)
            break;
    }
}

static void walk_in_full(struct walker *walker)
{
    struct watched_tree *tree = walker->tree;
    struct walk *walk = walker->walk;
    tree->full_walks++;
    walker->fingerprint = 1;
    for (const struct glob *root = tree->scope.roots;
         root < tree->scope.roots + tree->scope.root_count; root++) {
        add_anchors(walker, root);
        /* Watched first, so that a root that appears now is not missed. */
        visit_waiting(walker);
        char *real_path = realpath(root->base, NULL);
        if (real_path)
            walk_add(walk, tree, root, xstrdup(root->base), real_path);
        else
            note_unwatchable(walk, root->base, errno);
        visit_waiting(walker);
    }
    struct watch_node *node, *next;
    HASH_ITER (hh, tree->nodes, node, next)
        if (node->reached_by != tree->full_walks)
            forget(tree, node);
    /* Neither sign is enough: ignored files change folders, and logs stop being pm's own. */
    if (walker->changed_folder && walk->fingerprint && walk->fingerprint != walker->fingerprint)
        note_change(walk, walker->changed_folder);
    walk->fingerprint = walker->fingerprint;
}

/* touch(1) sets both times. chmod and new hard links set only the change time. */
static bool was_touched(const char *path)
{
    struct stat status;
    return stat(path, &status) != 0 ||
           change_time_of(status.st_mtim) >= change_time_of(status.st_ctim);
}

static void walk_as_app(void *data)
{
    struct walker *walker = data;
    struct walk *walk = walker->walk;
    for (size_t i = 0; i < walk->touched.count && !walk->first_change; i++)
        if (was_touched(walk->touched.items[i]))
            note_change(walk, walk->touched.items[i]);
    visit_waiting(walker);
    if (walk->is_full)
        walk_in_full(walker);
}

static bool prepare(struct watched_tree *tree, struct error *error)
{
    if (!credentials_resolve(&tree->credentials, tree->user, tree->group, error))
        return false;
    char *real_path = realpath(tree->own_folder, NULL);
    tree->real_own_folder = real_path ? real_path : xstrdup(tree->own_folder);
    tree->is_prepared = true;
    return true;
}

void watched_tree_walk(struct watched_tree *tree, struct walk *walk)
{
    struct walker walker = {.tree = tree, .walk = walk};
    struct error error;
    if (!tree->is_prepared && !prepare(tree, &error))
        walk->failure = xstrdup(error.text);
    else if (!credentials_run_as(&tree->credentials, true, walk_as_app, &walker))
        walk->failure = xasprintf("cannot act as the app's user: %s", strerror(errno));
    free(walker.changed_folder);
}

void watched_tree_free(struct watched_tree *tree)
{
    while (tree->nodes)
        forget(tree, tree->nodes);
    watch_scope_free(&tree->scope);
    credentials_free(&tree->credentials);
    free(tree->real_own_folder);
    free(tree->user);
    free(tree->group);
}
