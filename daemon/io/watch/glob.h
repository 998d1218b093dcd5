/* Path patterns: fnmatch(3) for each part, ** for any number of parts, and {a,b}. */
#pragma once

#include "src/base/strlist.h"

struct glob {
    char *base;           /* the leading part that has no wildcard */
    struct strlist parts; /* what follows it */
};

enum glob_match {
    GLOB_MISSES,
    GLOB_MAY_MATCH_BELOW,
    GLOB_MATCHES /* the path, or a folder above it */
};

/* Adds one pattern for each choice of alternatives, 256 at most. */
void glob_expand_braces(const char *pattern, struct strlist *patterns);

/* A relative pattern starts from `folder`, which is taken literally. */
void glob_init(struct glob *glob, const char *folder, const char *pattern);
void glob_free(struct glob *glob);
enum glob_match glob_match(const struct glob *glob, const char *path);
