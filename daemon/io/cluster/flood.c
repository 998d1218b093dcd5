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
    balancer_pump_all(cluster);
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

void flood_recall(struct seat *seat)
{
    if (!seat->direct)
        return;
    char line[64];
    snprintf(line, sizeof line, "{\"cmd\":\"NODE_PM\",\"recall\":%d}\n", seat->listener->socket.fd);
    channel_send(seat->worker->channel, line, -1);
    seat->direct = false;
}

static void lend(struct seat *seat)
{
    char line[128];
    int fd = seat->listener->socket.fd;
    snprintf(line, sizeof line,
             "{\"cmd\":\"NODE_HANDLE\",\"type\":\"net.Native\","
             "\"msg\":{\"cmd\":\"NODE_PM\",\"lend\":%d}}\n",
             fd);
    seat->direct = channel_send(seat->worker->channel, line, fd);
}

bool flood_share(struct listener *listener)
{
    bool lent = false;
    struct seat *seat;
    DL_FOREACH (listener->seats, seat) {
        if (!listener->cluster->flooded || !seat->worker->in_rotation)
            flood_recall(seat);
        else if (!seat->direct)
            lend(seat);
        lent |= seat->direct;
    }
    return lent;
}
