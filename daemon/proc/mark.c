#include "daemon/proc/mark.h"

#include "src/base/alloc.h"

#include <stddef.h>
#include <sys/resource.h>

#define MARKED ((uint64_t)1 << 62)

/* Linux enforces only the last, on real-time processes, and a mark is 146,000 years of it. */
static const int resources[] = {RLIMIT_LOCKS, RLIMIT_RSS, RLIMIT_RTTIME};

uint64_t mark_make(uint32_t token, enum mark_kind kind, uint32_t serial)
{
    return MARKED | (uint64_t)token << 34 | (uint64_t)kind << 32 | serial;
}

bool mark_matches(uint64_t mark, uint32_t token, enum mark_kind kind)
{
    return mark >> 32 == mark_make(token, kind, 0) >> 32;
}

static bool is_mark(uint64_t limit)
{
    return limit >> 62 == 1;
}

int mark_resource(void)
{
    struct rlimit limit;
    /* gVisor refuses to set some limits, even to what they are. */
    for (size_t i = 0; i < COUNT_OF(resources); i++)
        if (getrlimit(resources[i], &limit) == 0 && limit.rlim_max >= 2 * MARKED - 1 &&
            setrlimit(resources[i], &limit) == 0)
            return resources[i];
    return -1;
}

void mark_self(uint64_t mark)
{
    int carrier = mark ? mark_resource() : -1;
    for (size_t i = 0; i < COUNT_OF(resources); i++) {
        struct rlimit limit;
        bool carries = resources[i] == carrier;
        if (getrlimit(resources[i], &limit) == 0 && (carries || is_mark(limit.rlim_cur))) {
            limit.rlim_cur = carries ? mark : limit.rlim_max;
            setrlimit(resources[i], &limit);
        }
        if (carries)
            return;
    }
}

uint64_t mark_of(pid_t pid)
{
    struct rlimit limit;
    for (size_t i = 0; i < COUNT_OF(resources); i++)
        if (prlimit(pid, resources[i], NULL, &limit) == 0 && is_mark(limit.rlim_cur))
            return limit.rlim_cur;
    return 0;
}
