/*
 * Distributes connections. A worker gets one only in reply to a ping that it has just answered, so
 * none is ever left waiting behind a blocked event loop.
 */
#include "daemon/io/cluster/fair_share.h"
#include "daemon/io/cluster/internal.h"
#include "daemon/keeper/descriptors.h"
#include "src/base/rendezvous.h"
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
#define STICKY_QUEUE_MAX 4096
#define HANDED_MAX 64
#define ACCEPT_PAUSE_MS 20
/* The most that a worker can fall behind and still be owed. */
#define DEFICIT_MAX 6

static void discard(struct connection **list, struct connection *connection)
{
    DL_DELETE(*list, connection);
    close(connection->fd);
    free(connection);
}

static uint64_t client_hash(int fd)
{
    struct sockaddr_in6 peer = {0};
    getpeername(fd, (struct sockaddr *)&peer, &(socklen_t){sizeof peer});
    if (peer.sin6_family == AF_INET)
        return text_hash(&((const struct sockaddr_in *)&peer)->sin_addr, sizeof(struct in_addr));
    return peer.sin6_family == AF_INET6 ? text_hash(&peer.sin6_addr, sizeof peer.sin6_addr) : 0;
}

static void add_connection(struct connection **list, const struct listener *listener, int fd)
{
    struct connection *connection = xmalloc(sizeof *connection);
    *connection = (struct connection){
        .fd = fd, .listener_key = listener->socket.fd, .accepted_at = clock_steady_ms()};
    DL_APPEND(*list, connection);
}

void balancer_add(struct listener *listener, int fd)
{
    add_connection(&listener->queue, listener, fd);
    listener->queued++;
}

/* Under ip_hash, the clients of a blocked worker must not keep the others' in the backlog. */
static bool has_room(const struct listener *listener)
{
    return listener->queued <
           (listener->cluster->balance == BALANCE_IP_HASH ? STICKY_QUEUE_MAX : QUEUE_MAX);
}

void balancer_accept(struct listener *listener)
{
    while (has_room(listener)) {
        int fd = accept4(listener->socket.fd, NULL, NULL, SOCK_CLOEXEC);
        bool out_of_room =
            fd < 0 ? errno != EAGAIN && errno != ECONNABORTED : descriptors_scarce(fd);
        if (fd >= 0)
            balancer_add(listener, fd);
        if (out_of_room)
            listener->paused_until = clock_steady_ms() + ACCEPT_PAUSE_MS;
        if (fd < 0 || out_of_room)
            return;
    }
}

bool balancer_send_connection(struct member *member, int fd, int sequence)
{
    char line[160];
    snprintf(line, sizeof line,
             "{\"cmd\":\"NODE_HANDLE\",\"type\":\"net.Native\",\"msg\":{\"cmd\":\"NODE_CLUSTER\","
             "\"act\":\"newconn\",\"key\":%d,\"seq\":%d}}\n",
             member->listener->socket.fd, sequence);
    return channel_send_now(member->worker->channel, line, fd);
}

/* The sequence number is the descriptor's, so that the next daemon can match the reply too. */
static void hand_over(struct member *member, struct connection *connection)
{
    if (!balancer_send_connection(member, connection->fd, connection->fd)) {
        /* Its channel is backed up. The answer shows when it no longer is. */
        channel_ping(member->worker->channel);
        return;
    }
    DL_DELETE(member->listener->queue, connection);
    member->listener->queued--;
    DL_APPEND(member->worker->handed, connection);
    member->worker->handed_count++;
    member->served++;
}

static bool is_in_rotation(const struct member *member)
{
    return member->worker->in_rotation;
}

static void assign_by_address(struct listener *listener)
{
    struct connection *connection, *next;
    DL_FOREACH_SAFE (listener->queue, connection, next) {
        if (!connection->client)
            connection->client = client_hash(connection->fd);
        uint64_t best_weight = 0;
        struct member *member, *best = NULL;
        DL_FOREACH (listener->members, member) {
            uint64_t weight = rendezvous_weight(connection->client, member->worker->index);
            if (is_in_rotation(member) && weight >= best_weight) {
                best = member;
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
    const struct member *member;
    DL_FOREACH (listener->members, member)
        most = MAX(most, member->served);
    return most;
}

/* A worker that has served more than this must wait for the others. */
static int64_t served_ceiling(const struct listener *listener)
{
    int64_t ceiling = FAIR_SHARE_UNLIMITED, floor = most_served(listener) - DEFICIT_MAX;
    struct member *member;
    DL_FOREACH (listener->members, member) {
        member->served = MAX(member->served, floor);
        int64_t unanswered = channel_unanswered_us(member->worker->channel);
        if (is_in_rotation(member))
            ceiling = MIN(ceiling, member->served + fair_share_lead(unanswered, listener->queued));
    }
    return ceiling;
}

/* Keeps one fresh ping open for each waiting connection. Returns when to look again, or 0. */
static int64_t ping_next_in_turn(struct listener *listener)
{
    int64_t ceiling = served_ceiling(listener), soonest_us = 0;
    int wanted = listener->queued;
    struct member *member;
    DL_FOREACH (listener->members, member) {
        int64_t unanswered = channel_unanswered_us(member->worker->channel);
        wanted -= is_in_rotation(member) && member->served <= ceiling && unanswered >= 0 &&
                  fair_share_lead(unanswered, 0) == 0;
    }
    for (; wanted > 0; wanted--) {
        struct member *next = NULL;
        DL_FOREACH (listener->members, member)
            if (is_in_rotation(member) && member->served <= ceiling &&
                channel_unanswered_us(member->worker->channel) < 0 &&
                (!next || member->served < next->served))
                next = member;
        if (!next)
            break;
        channel_ping(next->worker->channel);
    }
    DL_FOREACH (listener->members, member) {
        int64_t unanswered = channel_unanswered_us(member->worker->channel);
        soonest_us = timer_sooner(soonest_us, fair_share_changes_in(unanswered));
    }
    return soonest_us ? clock_steady_ms() + soonest_us / 1000 + 1 : 0;
}

/* With nobody in rotation, connections wait only so long. Returns when the next is due, or 0. */
static int64_t drop_overdue(struct listener *listener)
{
    int64_t now = clock_steady_ms(), max_wait = listener->cluster->max_wait_ms;
    struct connection *connection, *next;
    DL_FOREACH_SAFE (listener->queue, connection, next) {
        if (connection->accepted_at + max_wait > now)
            return connection->accepted_at + max_wait;
        discard(&listener->queue, connection);
        listener->queued--;
    }
    return 0;
}

static bool has_member_in_rotation(const struct listener *listener)
{
    const struct member *member;
    DL_FOREACH (listener->members, member)
        if (is_in_rotation(member))
            return true;
    return false;
}

static void on_incoming(void *listener, UNUSED int events)
{
    balancer_accept(listener);
    balancer_dispatch(listener);
}

static void on_timer(void *listener)
{
    balancer_dispatch(listener);
}

void balancer_dispatch(struct listener *listener)
{
    if (listener->udp)
        return;
    int64_t wake_at = 0;
    if (listener->queue && !has_member_in_rotation(listener))
        wake_at = drop_overdue(listener);
    else if (listener->queue && listener->cluster->balance == BALANCE_IP_HASH)
        assign_by_address(listener);
    else if (listener->queue)
        wake_at = ping_next_in_turn(listener);

    bool paused = listener->paused_until > clock_steady_ms();
    if (paused)
        wake_at = timer_sooner(wake_at, listener->paused_until);
    timer_set(&listener->timer, wake_at, on_timer, listener);
    move_queue_update(listener, !paused && has_room(listener));
    if (flood_share(listener) || paused || !has_room(listener))
        poller_cancel(&listener->poller);
    else
        poller_set(&listener->poller, listener->socket.fd, UV_READABLE, on_incoming, listener);
}

void balancer_dispatch_all(struct cluster *cluster)
{
    const struct worker *unsure;
    DL_SEARCH_SCALAR(cluster->workers, unsure, inherited, true);
    if (!unsure)
        balancer_take_back(cluster, &cluster->inherited);
    struct listener *listener;
    DL_FOREACH (cluster->listeners, listener)
        balancer_dispatch(listener);
}

/* The worker's event loop is free at this moment. */
void balancer_serve(struct worker *worker)
{
    bool was_blocked = channel_lag_us(worker->channel) >= FAIR_SHARE_BLOCKED_US, handed = false;
    struct member *member;
    DL_FOREACH2 (worker->memberships, member, worker_next) {
        struct listener *listener = member->listener;
        if (was_blocked)
            member->served = MAX(member->served, most_served(listener) - 1);
        if (!listener->queue || !is_in_rotation(member) ||
            worker->cluster->balance == BALANCE_IP_HASH)
            continue;
        int64_t ceiling = served_ceiling(listener);
        if (member->served <= ceiling) {
            hand_over(member, listener->queue);
            handed = true;
        }
    }
    /* Its request may be the one that blocks. */
    if (handed)
        channel_ping(worker->channel);
    balancer_dispatch_all(worker->cluster);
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
    bool give_up = clock_steady_ms() - connection->accepted_at > cluster->max_wait_ms ||
                   (!accepted && cluster->balance == BALANCE_IP_HASH && worker->in_rotation);
    if (accepted || give_up)
        discard(list, connection);
    else
        requeue(cluster, list, connection);
    if (!accepted || cluster->balance == BALANCE_IP_HASH)
        balancer_dispatch_all(cluster);
}

/*
 * The last daemon may or may not have handed this over. A worker that has it says so before it
 * answers a new ping. So once all have answered, what is still here is nobody's.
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
