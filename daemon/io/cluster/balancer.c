/*
 * Deals out connections. A worker gets one only in reply to a probe that it has just answered, so
 * none is ever left waiting behind a blocked event loop.
 */
#include "daemon/io/cluster/fair_share.h"
#include "daemon/io/cluster/internal.h"
#include "daemon/keeper/descriptors.h"
#include "src/base/text.h"
#include "src/os/clock.h"

#include <errno.h>
#include <netinet/in.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/param.h>
#include <unistd.h>
#include <utlist.h>

/* More wait in the kernel's backlog. */
#define QUEUE_MAX 256
#define HANDED_MAX 64
#define ACCEPT_PAUSE_MS 20
/* The most that a worker can fall behind and still be owed. */
#define ARREARS_MAX 6

static void discard(struct connection **list, struct connection *connection)
{
    DL_DELETE(*list, connection);
    close(connection->fd);
    free(connection);
}

static void add_connection(struct connection **list, const struct listener *listener, int fd)
{
    struct connection *connection = xmalloc(sizeof *connection);
    *connection = (struct connection){
        .fd = fd, .listener_key = listener->socket.fd, .accepted_at = clock_steady_ms()};
    DL_APPEND(*list, connection);
}

void balancer_accept(struct listener *listener)
{
    while (listener->queued < QUEUE_MAX) {
        int fd = accept4(listener->socket.fd, NULL, NULL, SOCK_CLOEXEC);
        bool out_of_room =
            fd < 0 ? errno != EAGAIN && errno != ECONNABORTED : descriptors_scarce(fd);
        if (fd >= 0) {
            add_connection(&listener->queue, listener, fd);
            listener->queued++;
        }
        if (out_of_room)
            listener->paused_until = clock_steady_ms() + ACCEPT_PAUSE_MS;
        if (fd < 0 || out_of_room)
            return;
    }
}

bool balancer_send_connection(struct seat *seat, int fd, int sequence)
{
    char line[160];
    snprintf(line, sizeof line,
             "{\"cmd\":\"NODE_HANDLE\",\"type\":\"net.Native\",\"msg\":{\"cmd\":\"NODE_CLUSTER\","
             "\"act\":\"newconn\",\"key\":%d,\"seq\":%d}}\n",
             seat->listener->socket.fd, sequence);
    return channel_send(seat->worker->channel, line, fd);
}

/* The sequence number is the descriptor's, so that the next daemon can match the reply too. */
static void hand_over(struct seat *seat, struct connection *connection)
{
    if (!balancer_send_connection(seat, connection->fd, connection->fd))
        return;
    DL_DELETE(seat->listener->queue, connection);
    seat->listener->queued--;
    DL_APPEND(seat->worker->handed, connection);
    seat->worker->handed_count++;
    seat->served++;
}

static bool is_open_for_business(const struct seat *seat)
{
    return seat->worker->in_rotation;
}

static uint64_t client_hash(int fd)
{
    struct sockaddr_in6 peer = {0};
    getpeername(fd, (struct sockaddr *)&peer, &(socklen_t){sizeof peer});
    if (peer.sin6_family == AF_INET)
        return text_hash(&((const struct sockaddr_in *)&peer)->sin_addr, sizeof(struct in_addr));
    return peer.sin6_family == AF_INET6 ? text_hash(&peer.sin6_addr, sizeof peer.sin6_addr) : 0;
}

static void deal_by_address(struct listener *listener)
{
    struct connection *connection, *next;
    DL_FOREACH_SAFE (listener->queue, connection, next) {
        uint64_t client = client_hash(connection->fd), best_weight = 0;
        struct seat *seat, *best = NULL;
        DL_FOREACH (listener->seats, seat) {
            uint64_t weight = fair_share_weight(client, seat->worker->index);
            if (is_open_for_business(seat) && weight >= best_weight) {
                best = seat;
                best_weight = weight;
            }
        }
        if (!best)
            return;
        if (!best->worker->inherited && best->worker->handed_count < HANDED_MAX)
            hand_over(best, connection);
    }
}

static int64_t most_served(const struct listener *listener)
{
    int64_t most = 0;
    const struct seat *seat;
    DL_FOREACH (listener->seats, seat)
        most = MAX(most, seat->served);
    return most;
}

/* A worker that has served more than this must wait for the others. */
static int64_t served_ceiling(const struct listener *listener)
{
    int64_t ceiling = FAIR_SHARE_UNLIMITED, floor = most_served(listener) - ARREARS_MAX;
    struct seat *seat;
    DL_FOREACH (listener->seats, seat) {
        seat->served = MAX(seat->served, floor);
        int64_t unanswered = channel_unanswered_us(seat->worker->channel);
        if (is_open_for_business(seat))
            ceiling = MIN(ceiling, seat->served + fair_share_lead(unanswered, listener->queued));
    }
    return ceiling;
}

/* Keeps one fresh probe open for each waiting connection. Returns when to look again, or 0. */
static int64_t probe_next_in_turn(struct listener *listener)
{
    int64_t ceiling = served_ceiling(listener), soonest_us = 0;
    int wanted = listener->queued;
    struct seat *seat;
    DL_FOREACH (listener->seats, seat) {
        int64_t unanswered = channel_unanswered_us(seat->worker->channel);
        wanted -= is_open_for_business(seat) && seat->served <= ceiling && unanswered >= 0 &&
                  fair_share_lead(unanswered, 0) == 0;
    }
    for (; wanted > 0; wanted--) {
        struct seat *next = NULL;
        DL_FOREACH (listener->seats, seat)
            if (is_open_for_business(seat) && seat->served <= ceiling &&
                channel_unanswered_us(seat->worker->channel) < 0 &&
                (!next || seat->served < next->served))
                next = seat;
        if (!next)
            break;
        channel_ping(next->worker->channel);
    }
    DL_FOREACH (listener->seats, seat) {
        int64_t unanswered = channel_unanswered_us(seat->worker->channel);
        soonest_us = timer_sooner(soonest_us, fair_share_changes_in(unanswered));
    }
    return soonest_us ? clock_steady_ms() + soonest_us / 1000 + 1 : 0;
}

/* With nobody in rotation, connections wait only so long. Returns when the next is due, or 0. */
static int64_t turn_away_overdue(struct listener *listener)
{
    int64_t now = clock_steady_ms(), patience = listener->cluster->patience_ms;
    struct connection *connection, *next;
    DL_FOREACH_SAFE (listener->queue, connection, next) {
        if (connection->accepted_at + patience > now)
            return connection->accepted_at + patience;
        discard(&listener->queue, connection);
        listener->queued--;
    }
    return 0;
}

static bool has_open_seat(const struct listener *listener)
{
    const struct seat *seat;
    DL_FOREACH (listener->seats, seat)
        if (is_open_for_business(seat))
            return true;
    return false;
}

static void on_incoming(void *listener, UNUSED int events)
{
    balancer_accept(listener);
    balancer_pump(listener);
}

static void on_timer(void *listener)
{
    balancer_pump(listener);
}

void balancer_pump(struct listener *listener)
{
    if (listener->udp)
        return;
    int64_t wake_at = 0;
    if (listener->queue && !has_open_seat(listener))
        wake_at = turn_away_overdue(listener);
    else if (listener->queue && listener->cluster->balance == BALANCE_IP_HASH)
        deal_by_address(listener);
    else if (listener->queue)
        wake_at = probe_next_in_turn(listener);

    bool paused = listener->paused_until > clock_steady_ms();
    if (paused)
        wake_at = timer_sooner(wake_at, listener->paused_until);
    timer_set(&listener->timer, wake_at, on_timer, listener);
    if (flood_share(listener) || paused || listener->queued >= QUEUE_MAX)
        poller_cancel(&listener->poller);
    else
        poller_set(&listener->poller, listener->socket.fd, UV_READABLE, on_incoming, listener);
}

void balancer_pump_all(struct cluster *cluster)
{
    const struct worker *unsure;
    DL_SEARCH_SCALAR(cluster->workers, unsure, inherited, true);
    if (!unsure)
        balancer_take_back(cluster, &cluster->inherited);
    struct listener *listener;
    DL_FOREACH (cluster->listeners, listener)
        balancer_pump(listener);
}

/* The worker's event loop is free at this moment. */
void balancer_serve(struct worker *worker)
{
    bool was_blocked = channel_lag_us(worker->channel) >= FAIR_SHARE_BLOCKED_US, handed = false;
    struct seat *seat;
    DL_FOREACH2 (worker->seats, seat, worker_next) {
        struct listener *listener = seat->listener;
        if (was_blocked)
            seat->served = MAX(seat->served, most_served(listener) - 1);
        if (!listener->queue || !is_open_for_business(seat) ||
            worker->cluster->balance == BALANCE_IP_HASH)
            continue;
        int64_t ceiling = served_ceiling(listener);
        if (seat->served <= ceiling) {
            hand_over(seat, listener->queue);
            handed = true;
        }
    }
    /* Its request may be the one that blocks. */
    if (handed)
        channel_ping(worker->channel);
    balancer_pump_all(worker->cluster);
}

static void requeue(struct cluster *cluster, struct connection **list,
                    struct connection *connection)
{
    struct listener *listener = listener_by_key(cluster, connection->listener_key);
    if (!listener) {
        discard(list, connection);
        return;
    }
    DL_DELETE(*list, connection);
    DL_PREPEND(listener->queue, connection);
    listener->queued++;
}

void balancer_take_back(struct cluster *cluster, struct connection **list)
{
    while (*list)
        requeue(cluster, list, (*list)->prev);
}

void balancer_confirm(struct worker *worker, int64_t sequence, bool accepted)
{
    struct cluster *cluster = worker->cluster;
    struct connection **list = worker->inherited ? &cluster->inherited : &worker->handed;
    struct connection *connection;
    DL_SEARCH_SCALAR(*list, connection, fd, sequence);
    if (!connection)
        return;
    worker->handed_count -= !worker->inherited;
    /* A worker that is full (maxConnections) would get the same connection for ever. */
    bool hopeless = clock_steady_ms() - connection->accepted_at > cluster->patience_ms ||
                    (!accepted && cluster->balance == BALANCE_IP_HASH && worker->in_rotation);
    if (accepted || hopeless)
        discard(list, connection);
    else
        requeue(cluster, list, connection);
    if (!accepted || cluster->balance == BALANCE_IP_HASH)
        balancer_pump_all(cluster);
}

/*
 * The last daemon may or may not have handed this over. A worker that has it says so before it
 * answers a new probe. So once all have answered, what is still here is nobody's.
 */
void balancer_adopt(struct listener *listener, int fd)
{
    add_connection(&listener->cluster->inherited, listener, fd);
}

void balancer_forget(struct listener *listener)
{
    poller_cancel(&listener->poller);
    timer_cancel(&listener->timer);
    while (listener->queue)
        discard(&listener->queue, listener->queue);
}
