/* Which part of a file a request needs, if any: RFC 9110's validators and ranges. */
#pragma once

#include <stdint.h>
#include <sys/stat.h>

struct validators {
    char etag[24];
    char last_modified[40];
};

/* The request's headers of these names, or NULL. */
struct conditions {
    const char *if_match;
    const char *if_none_match;
    const char *if_modified_since;
    const char *if_range;
    const char *range;
};

struct portion {
    unsigned status; /* 200, 206, 304, 412 or 416 */
    uint64_t offset;
    uint64_t length;
};

struct validators validators_of(const struct stat *file);
struct portion conditions_apply(const struct conditions *conditions,
                                const struct validators *validators, uint64_t size);
