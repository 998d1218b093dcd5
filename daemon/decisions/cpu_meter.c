#include "daemon/decisions/cpu_meter.h"

#define STALE_MS 20000
#define IDLE_TENTHS 5

bool cpu_meter_read(struct cpu_meter *meter, int64_t now, int64_t cpu_ms, bool running)
{
    int64_t elapsed = now - meter->at;
    /* The kernel counts in steps of 10 ms. */
    if (elapsed < CPU_METER_WINDOW_MS)
        return true;
    /* The sum falls when an orphan ends. */
    int64_t used = cpu_ms > meter->cpu_ms ? cpu_ms - meter->cpu_ms : 0;
    *meter = (struct cpu_meter){now, cpu_ms, (int)(used * 1000 / elapsed)};
    return elapsed <= STALE_MS || (!running && meter->tenths < IDLE_TENTHS);
}
