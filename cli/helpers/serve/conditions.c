#include "cli/helpers/serve/conditions.h"

#include "src/base/text.h"

#include <ctype.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

struct validators validators_of(const struct stat *file)
{
    /* With the change time, since build tools and images give new contents an old date. */
    int64_t identity[] = {file->st_size, (int64_t)file->st_ino, file->st_mtim.tv_sec,
                          file->st_ctim.tv_sec, file->st_ctim.tv_nsec};
    struct validators validators = {0};
    snprintf(validators.etag, sizeof validators.etag, "\"%016" PRIx64 "\"",
             text_hash(identity, sizeof identity));
    struct tm utc = {0};
    gmtime_r(&file->st_mtime, &utc);
    strftime(validators.last_modified, sizeof validators.last_modified, "%a, %d %b %Y %T GMT",
             &utc);
    return validators;
}

static bool lists_tag(const char *header, const char *etag)
{
    return text_equal(header, "*") || strstr(header, etag);
}

/* A number too large for the type becomes its maximum. */
static bool read_number(const char **text, uint64_t *number)
{
    if (!isdigit((unsigned char)**text))
        return false;
    *number = strtoull(*text, (char **)text, 10);
    return true;
}

/* Malformed ranges, and lists of them, get the whole file, as the standard allows. */
static struct portion apply_range(const char *range, uint64_t size)
{
    struct portion whole = {200, 0, size};
    if (strncasecmp(range, "bytes=", 6) != 0 || size == 0)
        return whole;
    range += 6;
    uint64_t first = 0;
    uint64_t last = UINT64_MAX;
    bool has_first = read_number(&range, &first);
    if (*range++ != '-')
        return whole;
    bool has_last = read_number(&range, &last);
    if (*range || (!has_first && !has_last) || last < first)
        return whole;
    if (!has_first)
        first = last < size ? size - last : 0;
    if (!has_first || last >= size)
        last = size - 1;
    if (first >= size)
        return (struct portion){.status = 416};
    return (struct portion){206, first, last - first + 1};
}

struct portion conditions_apply(const struct conditions *conditions,
                                const struct validators *validators, uint64_t size)
{
    if (conditions->if_match && !lists_tag(conditions->if_match, validators->etag))
        return (struct portion){.status = 412};
    /* Dates must be equal: after a rollback the file is older than the client's copy. */
    if (conditions->if_none_match
            ? lists_tag(conditions->if_none_match, validators->etag)
            : text_equal(conditions->if_modified_since, validators->last_modified))
        return (struct portion){304, 0, size};
    bool is_same_file = !conditions->if_range ||
                        text_equal(conditions->if_range, validators->etag) ||
                        text_equal(conditions->if_range, validators->last_modified);
    if (conditions->range && is_same_file)
        return apply_range(conditions->range, size);
    return (struct portion){200, 0, size};
}
