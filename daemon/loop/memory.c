#include "daemon/loop/memory.h"

#include "daemon/loop/loop.h"
#include "src/base/alloc.h"
#include "src/os/clock.h"

#include <malloc.h>

#define QUIET_MS 200

void memory_init(void)
{
    /* Or else the heap shrinks and grows again all through a burst of work. */
    mallopt(M_TRIM_THRESHOLD, 64 * 1024 * 1024);
    /* A heap for each background thread would cost more than their sharing one does. */
    mallopt(M_ARENA_MAX, 1);
}

static void trim(UNUSED void *data)
{
    malloc_trim(0);
}

void memory_trim_soon(void)
{
    static struct timer *timer;
    timer_set(&timer, clock_steady_ms() + QUIET_MS, trim, NULL);
}
