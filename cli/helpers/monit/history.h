/* Recent samples of one figure, and their graph. */
#pragma once

#include <stddef.h>

#define HISTORY_LENGTH 128
/* A graph's cell is filled to one of this many levels, or is empty. */
#define GRAPH_LEVELS 8

/* Zeroed is empty. A negative sample stands for no value. */
struct history {
    float samples[HISTORY_LENGTH];
    size_t count; /* ever added */
};

void history_add(struct history *history, double sample);
/* Age 0 is the newest. Negative for what is not kept. */
double history_at(const struct history *history, size_t age);
/* Of the newest `count` samples. Negative if none has a value. */
double history_peak(const struct history *history, size_t count);

/* How full a cell is in the bar for `sample`. Row 0 is the lowest. A zero still shows. */
int graph_level(double sample, double top, int row, int rows);
