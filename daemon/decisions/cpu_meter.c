#include "daemon/decisions/cpu_meter.h"

#include <string.h>
#include <sys/param.h>

#define STALE_MS 20000
#define IDLE_TENTHS 5
#define TICK_MS 10
/* Leaves room for one sample from before the window, and for the new one. */
#define SPACING_MS (CPU_WINDOW_MS / (CPU_SAMPLES - 2))

struct cpu_meter cpu_meter_new(int64_t started_at, int64_t watched_since)
{
    return (struct cpu_meter){
        .samples = {{.at = started_at}}, .count = 1, .watched_since = watched_since};
}

static void drop_samples_before_window(struct cpu_meter *meter, int64_t now)
{
    while (meter->count > 1 && now - meter->samples[1].at >= CPU_WINDOW_MS) {
        meter->count--;
        memmove(meter->samples, meter->samples + 1, meter->count * sizeof *meter->samples);
    }
}

static int tenths_since(const struct cpu_meter *meter, const struct cpu_sample *since, int64_t now)
{
    int64_t elapsed = MAX(now - since->at, CPU_SHORTEST_WINDOW_MS);
    return (int)((meter->used_ms - since->used_ms) * 1000 / elapsed);
}

bool cpu_meter_add(struct cpu_meter *meter, int64_t now, int64_t cpu_ms, bool running)
{
    meter->used_ms += MAX(cpu_ms - meter->last_cpu_ms, 0);
    meter->last_cpu_ms = cpu_ms;
    drop_samples_before_window(meter, now);
    const struct cpu_sample *oldest = &meter->samples[0], *next = &meter->samples[1];
    bool stale = now - oldest->at > STALE_MS || oldest->at < meter->watched_since;
    if (now - meter->samples[meter->count - 1].at >= SPACING_MS || (stale && meter->count == 1))
        meter->samples[meter->count++] = (struct cpu_sample){now, meter->used_ms};

    meter->tenths = tenths_since(meter, oldest, now);
    bool idle =
        !running && meter->tenths < IDLE_TENTHS && meter->used_ms - next->used_ms <= TICK_MS;
    if (!stale || idle)
        return true;
    if (now - next->at < CPU_SHORTEST_WINDOW_MS)
        return false;
    meter->tenths = tenths_since(meter, next, now);
    return true;
}
