#include "daemon/helpers/relay/peer.h"

#include "src/os/file.h"

#include <errno.h>
#include <sys/epoll.h>
#include <sys/socket.h>

#define READS_PER_TURN 8

static char scratch[64 * 1024];

bool peer_watch(struct peer *peer, int epoll, int operation)
{
    struct epoll_event event = {.events = EPOLLIN | EPOLLOUT | EPOLLRDHUP | EPOLLPRI | EPOLLET,
                                .data.ptr = peer};
    return epoll_ctl(epoll, operation, peer->fd, &event) == 0;
}

void peer_note_events(struct peer *peer, uint32_t events)
{
    peer->failed |= (events & EPOLLERR) != 0;
    /* Urgent data counts, since it too cuts a read short with more to come. */
    peer->hung_up |= (events & (EPOLLRDHUP | EPOLLHUP | EPOLLERR | EPOLLPRI)) != 0;
    peer->readable |= (events & EPOLLIN) || peer->hung_up;
    peer->writable |= (events & (EPOLLOUT | EPOLLHUP | EPOLLERR)) != 0;
}

/* How many bytes the socket took, or -1. */
static ssize_t send_some(struct peer *to, const char *bytes, size_t size)
{
    ssize_t sent = to->writable ? send(to->fd, bytes, size, MSG_NOSIGNAL) : 0;
    if (sent < 0 && errno != EAGAIN)
        return -1;
    to->writable = sent == (ssize_t)size;
    return sent < 0 ? 0 : sent;
}

static enum flow flush(struct peer *to)
{
    if (to->unsent.length == 0)
        return FLOW_NONE;
    ssize_t sent = send_some(to, to->unsent.data, to->unsent.length);
    if (sent < 0)
        return FLOW_WRITE_FAILED;
    buf_consume(&to->unsent, sent);
    if (to->unsent.length == 0)
        buf_free(&to->unsent);
    return sent > 0 ? FLOW_SOME : FLOW_NONE;
}

enum flow peer_forward(struct peer *from, struct peer *to, peer_observer *observe,
                       struct http_framing *http)
{
    enum flow flow = flush(to);
    if (!from || flow == FLOW_WRITE_FAILED)
        return flow;
    for (int reads = 0; from->readable && !from->ended && to->unsent.length == 0; reads++) {
        if (reads == READS_PER_TURN)
            return FLOW_MORE;
        ssize_t size = recv(from->fd, scratch, sizeof scratch, 0);
        if (size < 0 && errno != EAGAIN)
            return FLOW_READ_FAILED;
        /* A short read has emptied the socket, which saves the call that would say so. */
        from->readable = size == sizeof scratch || (size > 0 && from->hung_up);
        from->ended = size == 0;
        if (size <= 0)
            break;
        observe(http, scratch, size);
        ssize_t sent = send_some(to, scratch, size);
        if (sent < 0)
            return FLOW_WRITE_FAILED;
        if (sent < size)
            buf_add(&to->unsent, scratch + sent, size - sent);
        flow = FLOW_SOME;
    }
    return flow;
}

void peer_close(struct peer *peer, bool reset)
{
    static const struct linger at_once = {.l_onoff = 1};
    if (reset && peer->fd >= 0)
        setsockopt(peer->fd, SOL_SOCKET, SO_LINGER, &at_once, sizeof at_once);
    fd_close(&peer->fd);
    buf_free(&peer->unsent);
    *peer = (struct peer){.connection = peer->connection, .fd = -1};
}
