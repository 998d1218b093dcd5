/* The relay's loop. It uses epoll itself, for edge-triggered events and one shared buffer. */
#include "daemon/helpers/relay/connection.h"
#include "daemon/helpers/relay/control.h"
#include "src/os/clock.h"

#include <errno.h>
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <sys/epoll.h>
#include <sys/param.h>
#include <sys/resource.h>
#include <sys/signalfd.h>
#include <unistd.h>
#include <utlist.h>

#define EVENTS_PER_TURN 256
#define ACCEPTS_PER_TURN 64
#define SPARE_DESCRIPTORS 16
/* A review visits every connection, so they are spaced out. */
#define REVIEW_INTERVAL_MS 20

/* In an event, in place of a pointer to a peer. */
enum source {
    SOURCE_CONTROL,
    SOURCE_LISTENER,
    SOURCE_SIGNAL,
    SOURCE_COUNT,
};

static struct relay relay = {.next_review = RELAY_NEVER, .next_counts = RELAY_NEVER};
static struct control control;
static struct {
    bool closed;
    bool has_clients;
    size_t connection_limit;
} listener;

static bool watch(int fd, uint32_t events, enum source source)
{
    struct epoll_event event = {.events = events | EPOLLET, .data.u64 = source};
    return epoll_ctl(relay.epoll, EPOLL_CTL_ADD, fd, &event) == 0;
}

/*
 * Each client must be able to get its second socket. The rest wait in the listener's queue.
 * Idle links are not counted, since they soon expire.
 */
static size_t raise_connection_limit(void)
{
    struct rlimit limit = {0};
    getrlimit(RLIMIT_NOFILE, &limit);
    limit.rlim_cur = limit.rlim_max;
    setrlimit(RLIMIT_NOFILE, &limit);
    return limit.rlim_cur > SPARE_DESCRIPTORS ? (limit.rlim_cur - SPARE_DESCRIPTORS + 1) / 2 : 1;
}

static bool set_up(void)
{
    /* Accepted sockets inherit both. The app's own keep-alive probes would only reach the relay. */
    int on = 1;
    if (setsockopt(RELAY_LISTENER_FD, SOL_SOCKET, SO_KEEPALIVE, &on, sizeof on) != 0)
        return false;
    setsockopt(RELAY_LISTENER_FD, IPPROTO_TCP, TCP_NODELAY, &on, sizeof on);
    listener.connection_limit = raise_connection_limit();

    sigset_t signals;
    sigemptyset(&signals);
    sigaddset(&signals, SIGINT);
    sigaddset(&signals, SIGTERM);
    sigprocmask(SIG_BLOCK, &signals, NULL);
    signal(SIGPIPE, SIG_IGN);
    relay.epoll = epoll_create1(EPOLL_CLOEXEC);
    return watch(RELAY_CONTROL_FD, EPOLLIN | EPOLLOUT, SOURCE_CONTROL) &&
           watch(RELAY_LISTENER_FD, EPOLLIN, SOURCE_LISTENER) &&
           watch(signalfd(-1, &signals, SFD_CLOEXEC), EPOLLIN, SOURCE_SIGNAL);
}

static bool may_accept(void)
{
    return relay.accepting && listener.has_clients && !listener.closed &&
           relay.connection_count < listener.connection_limit;
}

static void accept_clients(void)
{
    for (int i = 0; i < ACCEPTS_PER_TURN && may_accept(); i++) {
        int fd = accept4(RELAY_LISTENER_FD, NULL, NULL, SOCK_NONBLOCK | SOCK_CLOEXEC);
        if (fd >= 0) {
            connection_open(&relay, fd);
        } else if (errno != ECONNABORTED) {
            listener.has_clients = false;
            /* The system is short of something, and no event will say when that is over. */
            if (errno != EAGAIN)
                relay_review_by(&relay, relay.now + REVIEW_INTERVAL_MS);
        }
    }
}

static void close_listener(void)
{
    epoll_ctl(relay.epoll, EPOLL_CTL_DEL, RELAY_LISTENER_FD, NULL);
    close(RELAY_LISTENER_FD);
    listener.closed = true;
}

static void report_drained(void)
{
    /* In a stop, a request that is still arriving needs a backend, and a response the relay. */
    bool unfinished = false;
    struct connection *connection;
    DL_FOREACH (relay.connections, connection) {
        struct backend *backend = connection->link ? connection->link->backend : NULL;
        unfinished |=
            !backend && relay_is_closing_down(&relay) &&
            (connection->client.received.length > 0 || connection->client.unsent.length > 0);
        enum work work =
            backend && backend->draining ? connection_work(&relay, connection) : WORK_NONE;
        if (backend && work > backend->work)
            backend->work = work;
    }
    for (struct backend *backend = relay.backends.by_port; backend; backend = backend->hh.next) {
        enum work work = unfinished && backend->last_turn > 0 ? WORK_BUSY : backend->work;
        backend->work = WORK_NONE;
        if (backend->draining && work == WORK_NONE) {
            control_report(&control, "drained", backend->port);
            backend->draining = false;
        } else if (backend->draining && work == WORK_STREAM && !backend->told_streaming) {
            control_report(&control, "streaming", backend->port);
            backend->told_streaming = true;
        } else if (backend->draining && work == WORK_BUSY) {
            relay_review_by(&relay, relay.now + REVIEW_INTERVAL_MS);
        }
    }
}

/* Applies new routes, or the passing of time, to every connection. */
static void review(void)
{
    relay.next_review = RELAY_NEVER;
    listener.has_clients = true;
    if (!relay.accepting && !listener.closed)
        close_listener();
    struct connection *connection;
    struct connection *next;
    DL_FOREACH_SAFE (relay.connections, connection, next)
        connection_advance(&relay, connection);
    links_close_unwanted(&relay);
    report_drained();
    if (relay.next_review < relay.now + REVIEW_INTERVAL_MS)
        relay.next_review = relay.now + REVIEW_INTERVAL_MS;
}

static int time_to_sleep(void)
{
    int64_t next = MIN(MIN(relay.next_review, relay.next_counts), links_next_expiry(&relay));
    if (may_accept() || next <= relay.now)
        return 0;
    return next == RELAY_NEVER ? -1 : (int)(next - relay.now);
}

/* Returns false when it is time to end. */
static bool take_turn(void)
{
    struct epoll_event events[EVENTS_PER_TURN];
    int count = epoll_wait(relay.epoll, events, EVENTS_PER_TURN, time_to_sleep());
    relay.now = clock_steady_ms();

    /* All events are noted before any is acted on, as acting can close the socket of another. */
    bool raised[SOURCE_COUNT] = {0};
    struct connection *touched[EVENTS_PER_TURN];
    size_t touched_count = 0;
    for (int i = 0; i < count; i++) {
        if (events[i].data.u64 < SOURCE_COUNT) {
            raised[events[i].data.u64] = true;
            continue;
        }
        struct peer *peer = events[i].data.ptr;
        peer_note_events(peer, events[i].events);
        if (!peer->connection) {
            link_check_idle(&relay, peer);
            continue;
        }
        if (!peer->connection->has_events)
            touched[touched_count++] = peer->connection;
        peer->connection->has_events = true;
    }
    links_expire(&relay);
    for (size_t i = 0; i < touched_count; i++) {
        if (touched[i]->link && touched[i]->link->backend->draining)
            relay_review_by(&relay, relay.now + REVIEW_INTERVAL_MS);
        touched[i]->has_events = false;
        connection_advance(&relay, touched[i]);
    }
    if (raised[SOURCE_SIGNAL] || (raised[SOURCE_CONTROL] && !control_receive(&control, &relay)))
        return false;
    if (relay.next_review <= relay.now)
        review();
    if (relay.next_counts <= relay.now)
        control_report_counts(&control, &relay);
    control_flush(&control);
    listener.has_clients |= raised[SOURCE_LISTENER];
    accept_clients();
    return true;
}

int main(void)
{
    if (!set_up()) {
        fprintf(stderr,
                "pm-relay: %s; pmd runs this program, with sockets as descriptors 3 and 4\n",
                strerror(errno));
        return 1;
    }
    while (take_turn())
        continue;
    while (relay.connections)
        connection_close(&relay, relay.connections, false);
    while (relay.idle)
        link_close(&relay, relay.idle, false);
    json_decref(relay.routes);
    backends_free(&relay.backends);
    control_free(&control);
    return 0;
}
