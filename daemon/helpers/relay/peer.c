#include "daemon/helpers/relay/peer.h"

#include "src/os/file.h"

#include <errno.h>
#include <linux/sockios.h>
#include <sys/epoll.h>
#include <sys/ioctl.h>
#include <sys/socket.h>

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

struct span peer_read(struct peer *peer)
{
    if (!peer->readable || peer->ended)
        return (struct span){scratch, 0};
    ssize_t size = recv(peer->fd, scratch, sizeof scratch, 0);
    peer->broken |= size < 0 && errno != EAGAIN;
    peer->ended = size == 0 || (size < 0 && errno != EAGAIN);
    /* A short read has emptied the socket, which saves the call that would say so. */
    peer->readable = size == sizeof scratch || (size > 0 && peer->hung_up);
    return (struct span){scratch, size > 0 ? size : 0};
}

bool peer_receive(struct peer *peer)
{
    struct span bytes = peer_read(peer);
    if (bytes.length > 0)
        buf_add(&peer->received, bytes.start, bytes.length);
    return bytes.length > 0;
}

struct span peer_received(const struct peer *peer)
{
    return (struct span){buf_str(&peer->received), peer->received.length};
}

static void consume(struct buf *buf, size_t size)
{
    if (size == buf->length)
        buf_free(buf);
    else if (size > 0)
        buf_consume(buf, size);
}

void peer_consume(struct peer *peer, size_t size)
{
    consume(&peer->received, size);
}

/* How many bytes are done with: taken by the socket, or lost with it. */
static size_t send_some(struct peer *peer, const char *bytes, size_t size)
{
    if (peer->shut)
        return size;
    ssize_t sent = peer->writable ? send(peer->fd, bytes, size, MSG_NOSIGNAL) : 0;
    if (sent < 0 && errno != EAGAIN) {
        /* This call has taken the error, so a read would pass the reset off as the end. */
        peer->broken |= errno == ECONNRESET;
        peer->failed = peer->shut = true;
        return size;
    }
    peer->writable = sent == (ssize_t)size;
    sent = sent < 0 ? 0 : sent;
    peer->sent += sent;
    return sent;
}

void peer_write(struct peer *peer, const char *bytes, size_t size)
{
    size_t sent = size > 0 && peer->unsent.length == 0 ? send_some(peer, bytes, size) : 0;
    if (sent < size)
        buf_add(&peer->unsent, bytes + sent, size - sent);
}

void peer_flush(struct peer *peer)
{
    if (peer->unsent.length > 0)
        consume(&peer->unsent, send_some(peer, peer->unsent.data, peer->unsent.length));
}

void peer_shut(struct peer *peer)
{
    if (!peer->shut && peer->unsent.length == 0) {
        shutdown(peer->fd, SHUT_WR);
        peer->shut = true;
    }
}

/* A FIN acknowledges all that had arrived when it was sent. A reset tells nothing. */
bool peer_closed_before(const struct peer *peer, uint64_t sent)
{
    int unacknowledged = 0;
    return peer->ended && !peer->broken && ioctl(peer->fd, SIOCOUTQ, &unacknowledged) == 0 &&
           peer->sent - unacknowledged <= sent;
}

void peer_close(struct peer *peer, bool reset)
{
    static const struct linger at_once = {.l_onoff = 1};
    if (reset && peer->fd >= 0)
        setsockopt(peer->fd, SOL_SOCKET, SO_LINGER, &at_once, sizeof at_once);
    fd_close(&peer->fd);
    buf_free(&peer->received);
    buf_free(&peer->unsent);
    *peer = (struct peer){.connection = peer->connection, .fd = -1};
}
