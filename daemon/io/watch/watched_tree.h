/*
 * The folders that one app watches. Walks keep them subscribed to, and run in the background with
 * the app's rights, one at a time. Events come on the loop meanwhile.
 */
#pragma once

#include "daemon/io/watch/notifier.h"
#include "daemon/io/watch/scope.h"
#include "daemon/proc/credentials.h"

#include <stdatomic.h>
#include <sys/inotify.h>
#include <uthash.h>

#define NAME_EVENTS (IN_CREATE | IN_DELETE | IN_MOVE)

/* A watched folder, or a file that is named in `watch` or reached by a link. */
struct watch_node {
    /* These never change once it is subscribed, so events may read them. */
    struct watched_tree *tree;
    const struct glob *root;
    char *path;
    char *real_path; /* with links resolved */
    bool is_anchor;  /* watches the folder above `path`, for `path` being replaced */

    bool is_new;         /* appeared while watching, so the files in it are changes */
    unsigned reached_by; /* the last full walk that did */
    struct notifier_subscription subscription;
    uint64_t key[3]; /* the inode, the root, and which of its anchors */
    UT_hash_handle hh;
    struct watch_node *prev, *next;
};

struct watched_tree {
    struct watch_scope scope;
    char *user, *group;
    const char *own_folder;
    bool (*is_own_file)(const char *path);
    void (*on_event)(struct notifier_subscription *subscription, uint32_t mask, const char *name);
    atomic_bool is_abandoned; /* cuts a walk short */

    /* Set by the first walk, before there is any event. */
    bool is_prepared;
    struct credentials credentials;
    char *real_own_folder;
    /* For walks alone. */
    struct watch_node *nodes;
    unsigned full_walks;
};

struct walk {
    /* What to do. The walk uses up both lists. */
    struct watch_node *waiting; /* to be visited */
    struct strlist touched;     /* files whose attributes have changed */
    bool is_full;
    int64_t missed_since; /* with `is_full`: events from this time on were not seen; or 0 */
    /* Of the names of all files, to notice a missed deletion; 0 if unknown. `is_full` renews it. */
    uint64_t fingerprint;

    /* What came of it. */
    char *first_change;
    char *failure;         /* why nothing could be done */
    char *unwatchable;     /* the first path that could not be watched, */
    int cause;             /* with its errno, */
    uint64_t known_causes; /* which is not in this set and is added to it */
};

/* Adds a node to those that `walk` will visit. It takes both paths over. */
struct watch_node *walk_add(struct walk *walk, struct watched_tree *tree, const struct glob *root,
                            char *path, char *real_path);
void walk_free(struct walk *walk);
/* Whether pm writes that file itself. */
bool watched_tree_is_own(const struct watched_tree *tree, const char *path, const char *real_path);

/* These two can block. */
void watched_tree_walk(struct watched_tree *tree, struct walk *walk);
void watched_tree_free(struct watched_tree *tree);
