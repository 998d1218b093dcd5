#include "daemon/proc/mark.h"

#include <stddef.h>
#include <sys/resource.h>

#define MARKED ((uint64_t)1 << 62)

uint64_t mark_make(uint32_t token, enum mark_kind kind, uint32_t serial)
{
    return MARKED | (uint64_t)token << 34 | (uint64_t)kind << 32 | serial;
}

bool mark_matches(uint64_t mark, uint32_t token, enum mark_kind kind)
{
    return mark >> 32 == mark_make(token, kind, 0) >> 32;
}

void mark_self(uint64_t mark)
{
    struct rlimit limit;
    getrlimit(RLIMIT_LOCKS, &limit);
    limit.rlim_cur = mark ? mark : limit.rlim_max;
    setrlimit(RLIMIT_LOCKS, &limit);
}

uint64_t mark_of(pid_t pid)
{
    struct rlimit limit;
    return prlimit(pid, RLIMIT_LOCKS, NULL, &limit) == 0 && limit.rlim_cur >> 62 == 1
               ? limit.rlim_cur
               : 0;
}
