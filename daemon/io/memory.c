#include "daemon/io/memory.h"

#include "daemon/io/loop.h"
#include "src/base/alloc.h"
#include "src/os/clock.h"

#include <malloc.h>

#define QUIET_MS 200

static void trim(UNUSED void *data)
{
    malloc_trim(0);
}

void memory_trim_soon(void)
{
    static struct timer *timer;
    timer_set(&timer, clock_steady_ms() + QUIET_MS, trim, NULL);
}
