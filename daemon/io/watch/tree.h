/* The files under one entry of `watch`: keeps their folders watched and tells which changed. */
#pragma once

#include "daemon/io/watch/ignore.h"

#include <uv.h>

struct tree;

/* Shared by the trees of one app. No hook may free a tree. */
struct tree_owner {
    uv_loop_t *loop;
    struct ignore *ignore;
    bool (*is_own_file)(const char *path);
    void (*changed)(struct tree_owner *owner, const char *path);
    /* Asks for tree_refresh() once things have settled. */
    void (*outdated)(struct tree_owner *owner);
    /* Asks for tree_step() now. */
    void (*has_work)(struct tree_owner *owner);
    void (*cannot_watch)(struct tree_owner *owner, const char *path, int cause);
};

/* A new tree is outdated. */
struct tree *tree_new(struct tree_owner *owner, const char *cwd, const char *pattern);
void tree_free(struct tree *tree);
/* Begins a walk of the whole tree, if its layout may have changed since the last. */
void tree_refresh(struct tree *tree);
/* Does a little of the walking. Returns false when none is left. */
bool tree_step(struct tree *tree);
