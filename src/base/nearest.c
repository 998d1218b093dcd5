#include "src/base/nearest.h"

#include <ctype.h>
#include <stdbool.h>
#include <string.h>
#include <sys/param.h>

#define WORD_MAX 64

static bool same_letter(char a, char b)
{
    return tolower((unsigned char)a) == tolower((unsigned char)b);
}

/* How many letters must be added, dropped, changed or swapped with the next. */
static size_t edit_distance(const char *a, size_t a_length, const char *b, size_t b_length)
{
    unsigned char cost[WORD_MAX + 1][WORD_MAX + 1];
    for (size_t i = 0; i <= a_length; i++)
        for (size_t j = 0; j <= b_length; j++) {
            if (i == 0 || j == 0) {
                cost[i][j] = i + j;
                continue;
            }
            int best = MIN(cost[i - 1][j], cost[i][j - 1]) + 1;
            best = MIN(best, cost[i - 1][j - 1] + !same_letter(a[i - 1], b[j - 1]));
            if (i > 1 && j > 1 && same_letter(a[i - 1], b[j - 2]) &&
                same_letter(a[i - 2], b[j - 1]))
                best = MIN(best, cost[i - 2][j - 2] + 1);
            cost[i][j] = best;
        }
    return cost[a_length][b_length];
}

void nearest_offer(struct nearest *search, const char *candidate)
{
    size_t typed = strnlen(search->typed, WORD_MAX + 1), length = strlen(candidate);
    size_t allowed = MAX(typed / 3, 1), gap = MAX(typed, length) - MIN(typed, length);
    if (typed > WORD_MAX || length > WORD_MAX)
        return;
    size_t distance = gap > allowed ? gap : edit_distance(search->typed, typed, candidate, length);
    /* A word cut short counts too, behind any slip of the finger. */
    if (distance > allowed) {
        if (typed < 4 || strncasecmp(search->typed, candidate, typed) != 0)
            return;
        distance = allowed + 1;
    }
    if (!search->best || distance < search->distance) {
        search->best = candidate;
        search->distance = distance;
    }
}
