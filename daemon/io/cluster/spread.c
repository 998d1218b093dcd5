/* Evens out the kept-alive connections, after workers have come or gone or have moved some. */
#include "daemon/io/cluster/fair_share.h"
#include "daemon/io/cluster/internal.h"
#include "src/os/clock.h"

#include <inttypes.h>
#include <stdio.h>
#include <sys/param.h>
#include <utlist.h>

#define REVIEW_AFTER_MS 200
#define ANSWERS_POLL_MS 50
#define ANSWERS_WITHIN_MS 1000
/* A busy worker may miss its share. But connections that are never idle must not keep us awake. */
#define RETRIES 10
#define RETRY_AFTER_MS 500

static void count_connections(void *data);

static bool has_answered(const struct worker *worker)
{
    return worker->in_rotation && worker->agent == AGENT_FULL &&
           channel_unanswered_us(worker->channel) < 0;
}

static void set_shares(void *data)
{
    struct cluster *cluster = data;
    int64_t total = 0, most = 0, count = 0;
    int64_t longest_silence_us = -1;
    struct worker *worker;
    DL_FOREACH (cluster->workers, worker) {
        if (worker->in_rotation)
            longest_silence_us = MAX(longest_silence_us, channel_unanswered_us(worker->channel));
        if (has_answered(worker)) {
            total += worker->open;
            most = MAX(most, worker->open);
            count++;
        }
    }
    bool any_silent = longest_silence_us >= 0;
    if (any_silent && longest_silence_us / 1000 < ANSWERS_WITHIN_MS) {
        timer_set(&cluster->share_timer, clock_steady_ms() + ANSWERS_POLL_MS, set_shares, cluster);
        return;
    }
    int64_t share = fair_share_of_open(total, most, count);
    char line[64];
    snprintf(line, sizeof line, "{\"cmd\":\"NODE_PM\",\"share\":%" PRId64 "}\n", share);
    DL_FOREACH (cluster->workers, worker)
        if (share > 0 && has_answered(worker))
            channel_send(worker->channel, line, -1);
    if ((share > 0 || any_silent) && !cluster->spread_timer && cluster->spread_retries-- > 0)
        timer_set(&cluster->spread_timer, clock_steady_ms() + RETRY_AFTER_MS, count_connections,
                  cluster);
}

static void count_connections(void *data)
{
    struct cluster *cluster = data;
    struct worker *worker;
    DL_FOREACH (cluster->workers, worker)
        if (worker->in_rotation)
            channel_ping(worker->channel);
    timer_set(&cluster->share_timer, clock_steady_ms() + ANSWERS_POLL_MS, set_shares, cluster);
}

void spread_review_soon(struct cluster *cluster)
{
    int64_t now = clock_steady_ms();
    if (cluster->balance != BALANCE_AUTO || now < cluster->spread_review_at)
        return;
    cluster->spread_retries = RETRIES;
    cluster->spread_review_at = now + REVIEW_AFTER_MS;
    timer_set(&cluster->spread_timer, cluster->spread_review_at, count_connections, cluster);
}
