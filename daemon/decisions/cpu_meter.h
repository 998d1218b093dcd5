/*
 * Turns CPU time into a percentage without a timer: it is measured between one question and the
 * next. When those are too far apart to mean "now", a busy tree is measured again shortly.
 */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#define CPU_METER_WINDOW_MS 100

/* Begin with the time at which the tree was started. */
struct cpu_meter {
    int64_t at;
    int64_t cpu_ms;
    int tenths; /* of a percent of one core */
};

/* False if the figure is stale, and a reading CPU_METER_WINDOW_MS later would mend it. */
bool cpu_meter_read(struct cpu_meter *meter, int64_t now, int64_t cpu_ms, bool running);
