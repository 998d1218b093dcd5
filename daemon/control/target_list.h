/* What each of a call's `targets` or `names` stands for, among the apps as they are now. */
#pragma once

#include "src/base/js_regex.h"
#include "src/base/json.h"

/* Each pattern is tried on every app, so their number is bounded. */
#define TARGET_PATTERNS_MAX 100

enum target_kind {
    TARGET_ALL,
    TARGET_PATTERN,
    TARGET_NAME,
    TARGET_SCRIPT,
    TARGET_NAMESPACE,
    TARGET_ID,
    TARGET_UNKNOWN, /* a word that is none of those yet */
};

struct target {
    enum target_kind kind;
    const json_t *given;
    const char *text; /* NULL if it was given as a number */
    char *path;       /* if the text may be a script */
    int id;           /* -1 unless it can be read as one */
    struct js_regex *pattern;
    json_t *apps; /* the names that a pattern, script or namespace matches */
    bool matches;
};

/* It borrows from the call's parameters. */
struct target_list {
    struct target *items;
    size_t count;
};

#define AUTO_TARGET_LIST __attribute__((cleanup(target_list_free)))

/*
 * Without either parameter, the list is "all". Repeats are left out. Returns 0, or an RPC code; a
 * target that matches nothing is an error, unless the call has `ignore_missing`.
 */
int target_list_read(struct target_list *list, const json_t *params, struct error *error);
void target_list_free(struct target_list *list);
