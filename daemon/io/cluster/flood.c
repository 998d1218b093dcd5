/*
 * Under a flood of short connections, handing each over costs more than an even spread is worth.
 * So for as long as it lasts, the workers in rotation borrow the socket and accept by themselves.
 * A blocked one does not accept, so nothing waits for it then either.
 */
#include "daemon/io/cluster/internal.h"
#include "src/os/clock.h"

#include <stdio.h>
#include <utlist.h>

#define WINDOW_MS 100
/* Connections that closed in a window. Long-lived ones do not count: they need the even spread. */
#define FLOOD_BEGINS 100
#define FLOOD_ENDS 40

static void on_window_end(void *data)
{
    struct cluster *cluster = data;
    cluster->flooded = cluster->closed_in_window >= FLOOD_ENDS;
    cluster->closed_in_window = 0;
    if (cluster->flooded) {
        timer_set(&cluster->flood_timer, clock_steady_ms() + WINDOW_MS, on_window_end, cluster);
        struct worker *worker;
        DL_FOREACH (cluster->workers, worker)
            channel_ping(worker->channel);
    }
    balancer_dispatch_all(cluster);
}

void flood_note_closed(struct worker *worker, int64_t closed)
{
    struct cluster *cluster = worker->cluster;
    int64_t now = clock_steady_ms();
    if (!cluster->flooded && now - cluster->window_began > WINDOW_MS) {
        cluster->window_began = now;
        cluster->closed_in_window = 0;
    }
    if (worker->closed >= 0 && closed > worker->closed)
        cluster->closed_in_window += closed - worker->closed;
    worker->closed = closed;
    if (!cluster->flooded && cluster->closed_in_window >= FLOOD_BEGINS &&
        cluster->balance != BALANCE_IP_HASH) {
        cluster->flooded = true;
        timer_set(&cluster->flood_timer, now + WINDOW_MS, on_window_end, cluster);
    }
}

void flood_recall(struct member *member)
{
    if (!member->direct)
        return;
    char line[64];
    snprintf(line, sizeof line, "{\"cmd\":\"NODE_PM\",\"recall\":%d}\n",
             member->listener->socket.fd);
    channel_send(member->worker->channel, line, -1);
    member->direct = false;
}

static void lend(struct member *member)
{
    char line[128];
    int fd = member->listener->socket.fd;
    snprintf(line, sizeof line,
             "{\"cmd\":\"NODE_HANDLE\",\"type\":\"net.Native\","
             "\"msg\":{\"cmd\":\"NODE_PM\",\"lend\":%d}}\n",
             fd);
    member->direct = channel_send_now(member->worker->channel, line, fd);
}

bool flood_share(struct listener *listener)
{
    bool lent = false;
    struct member *member;
    DL_FOREACH (listener->members, member) {
        if (!listener->cluster->flooded || !member->worker->in_rotation)
            flood_recall(member);
        else if (!member->direct)
            lend(member);
        lent |= member->direct;
    }
    return lent;
}
