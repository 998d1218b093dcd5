/* Evens out the kept-alive connections, after workers have come or gone or have moved some. */
#include "daemon/io/cluster/fair_share.h"
#include "daemon/io/cluster/internal.h"
#include "src/os/clock.h"

#include <inttypes.h>
#include <stdio.h>
#include <sys/param.h>
#include <utlist.h>

#define REVIEW_AFTER_MS 200
#define ANSWERS_WITHIN_MS 50

static bool has_answered(const struct worker *worker)
{
    return worker->in_rotation && worker->agent == AGENT_FULL &&
           channel_unanswered_us(worker->channel) < 0;
}

static void set_shares(void *data)
{
    const struct cluster *cluster = data;
    int64_t total = 0, most = 0, count = 0;
    struct worker *worker;
    DL_FOREACH (cluster->workers, worker) {
        if (has_answered(worker)) {
            total += worker->open;
            most = MAX(most, worker->open);
            count++;
        }
    }
    int64_t share = fair_share_of_open(total, most, count);
    char line[64];
    snprintf(line, sizeof line, "{\"cmd\":\"NODE_PM\",\"share\":%" PRId64 "}\n", share);
    DL_FOREACH (cluster->workers, worker)
        if (share > 0 && has_answered(worker))
            channel_send(worker->channel, line, -1);
}

static void count_connections(void *data)
{
    struct cluster *cluster = data;
    struct worker *worker;
    DL_FOREACH (cluster->workers, worker)
        if (worker->in_rotation)
            channel_ping(worker->channel);
    timer_set(&cluster->share_timer, clock_steady_ms() + ANSWERS_WITHIN_MS, set_shares, cluster);
}

void spread_review_soon(struct cluster *cluster)
{
    int64_t now = clock_steady_ms();
    if (cluster->balance != BALANCE_AUTO || now < cluster->spread_review_at)
        return;
    cluster->spread_review_at = now + REVIEW_AFTER_MS;
    timer_set(&cluster->spread_timer, cluster->spread_review_at, count_connections, cluster);
}
