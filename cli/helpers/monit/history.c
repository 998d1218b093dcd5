#include "cli/helpers/monit/history.h"

void history_add(struct history *history, double sample)
{
    history->samples[history->count++ % HISTORY_LENGTH] = (float)sample;
}

double history_at(const struct history *history, size_t age)
{
    if (age >= history->count || age >= HISTORY_LENGTH)
        return -1;
    return history->samples[(history->count - 1 - age) % HISTORY_LENGTH];
}

double history_peak(const struct history *history, size_t count)
{
    double peak = -1;
    for (size_t age = 0; age < count; age++)
        if (history_at(history, age) > peak)
            peak = history_at(history, age);
    return peak;
}

int graph_level(double sample, double top, int row, int rows)
{
    if (sample < 0)
        return 0;
    double share = sample < top ? sample / top : 1;
    int height = 1 + (int)(share * (rows * GRAPH_LEVELS - 1));
    int level = height - row * GRAPH_LEVELS;
    if (level < 0)
        return 0;
    return level < GRAPH_LEVELS ? level : GRAPH_LEVELS;
}
