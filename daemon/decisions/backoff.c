#include "daemon/decisions/backoff.h"

#include <sys/param.h>

#define DEFAULT_FIRST_MS 100

int64_t backoff_delay(int short_runs, int64_t least, int64_t first, uint32_t random)
{
    if (short_runs == 0)
        return least;
    /* A first wait that the user chose grows by half each time, as in PM2. */
    int64_t growth_percent = first > 0 ? 150 : 200;
    int64_t delay = MIN(first > 0 ? first : DEFAULT_FIRST_MS, BACKOFF_CAP_MS);
    for (int run = 1; run < short_runs && delay < BACKOFF_CAP_MS; run++)
        delay = MIN((delay * growth_percent + 99) / 100, BACKOFF_CAP_MS);
    /* Jitter keeps instances that failed together from retrying together. */
    delay -= random % (delay / 10 + 1);
    return MAX(delay, least);
}
