#include "daemon/io/watch/glob.h"

#include "src/base/text.h"
#include "src/os/path.h"

#include <fnmatch.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define EXPANSION_LIMIT 256

/* Expands the first innermost group. Returns false if there is none. */
static bool expand_one_group(const char *pattern, struct strlist *results)
{
    for (const char *open = strchr(pattern, '{'); open; open = strchr(open + 1, '{')) {
        const char *close = open + 1 + strcspn(open + 1, "{}");
        if (*close != '}' || !memchr(open, ',', close - open))
            continue;
        for (const char *choice = open + 1; choice <= close;) {
            int length = (int)strcspn(choice, ",}");
            strlist_add_owned(results, xasprintf("%.*s%.*s%s", (int)(open - pattern), pattern,
                                                 length, choice, close + 1));
            choice += length + 1;
        }
        return true;
    }
    return false;
}

void glob_expand_braces(const char *pattern, struct strlist *patterns)
{
    AUTO_STRLIST struct strlist stack = {0};
    strlist_add(&stack, pattern);
    for (size_t made = 0; stack.count > 0 && made < EXPANSION_LIMIT;) {
        AUTO_FREE char *next = stack.items[--stack.count];
        if (expand_one_group(next, &stack))
            continue;
        made++;
        if (!strlist_contains(patterns, next))
            strlist_add(patterns, next);
    }
}

void glob_init(struct glob *glob, const char *folder, const char *pattern)
{
    const char *wild = pattern + strcspn(pattern, "*?[(");
    while (*wild && wild > pattern && wild[-1] != '/')
        wild--;
    AUTO_FREE char *literal = xstrndup(pattern, wild - pattern);
    *glob = (struct glob){.base = path_join(folder, literal)};
    for (size_t length; *wild; wild += length + (wild[length] == '/')) {
        length = strcspn(wild, "/");
        if (length > 0)
            strlist_add_owned(&glob->parts, xstrndup(wild, length));
    }
}

void glob_free(struct glob *glob)
{
    free(glob->base);
    strlist_free(&glob->parts);
}

static const char *skip_part(const char *path)
{
    path += strcspn(path, "/");
    return path + (*path == '/');
}

/* Equal text matches too, for names such as [id].js. */
static bool first_part_matches(const char *pattern, const char *path)
{
    char name[NAME_MAX + 1];
    snprintf(name, sizeof name, "%.*s", (int)strcspn(path, "/"), path);
    return strcmp(pattern, name) == 0 || fnmatch(pattern, name, FNM_EXTMATCH) == 0;
}

enum glob_match glob_match(const struct glob *glob, const char *path)
{
    const char *rest = path_below(glob->base, path);
    if (!rest)
        return GLOB_MISSES;
    /* On a mismatch it is enough to let the latest ** take one more part. */
    const char *retry_rest = NULL;
    size_t retry_part = 0;
    for (size_t part = 0; part < glob->parts.count;) {
        if (text_equal(glob->parts.items[part], "**")) {
            retry_part = ++part;
            retry_rest = rest;
        } else if (!*rest) {
            return GLOB_MAY_MATCH_BELOW;
        } else if (first_part_matches(glob->parts.items[part], rest)) {
            part++;
            rest = skip_part(rest);
        } else if (retry_rest) {
            part = retry_part;
            rest = retry_rest = skip_part(retry_rest);
        } else {
            return GLOB_MISSES;
        }
    }
    return GLOB_MATCHES;
}
