/* A socket to a client or to a backend, and its buffers. */
#pragma once

#include "daemon/helpers/relay/span.h"
#include "src/base/buf.h"

#include <stdint.h>

struct peer {
    struct connection *connection; /* NULL for an idle link */
    int fd;
    /* Events are edge-triggered, so these remember them until a call would block. */
    bool readable;
    bool writable;
    bool hung_up;
    bool failed;

    bool ended;  /* nothing more will be read from it */
    bool broken; /* it has reset; what came before can still be read */
    bool shut;   /* nothing more will be written to it */
    uint64_t sent;
    /* Both are freed whenever they are empty. */
    struct buf received;
    struct buf unsent; /* kept only while the socket is full */
};

/* Starts to watch the socket, or asks for its present state to be reported again. */
bool peer_watch(struct peer *peer, int epoll, int operation);
void peer_note_events(struct peer *peer, uint32_t events);
/* Reads once, if there may be something. The bytes last until the next read from any peer. */
struct span peer_read(struct peer *peer);
/* The same, into `received`. Returns whether anything came. */
bool peer_receive(struct peer *peer);
struct span peer_received(const struct peer *peer);
void peer_consume(struct peer *peer, size_t size);
/* These two shut a peer that cannot be written to. */
void peer_write(struct peer *peer, const char *bytes, size_t size);
void peer_flush(struct peer *peer);
/* Sends the end of the stream, unless something is still unsent. */
void peer_shut(struct peer *peer);
/* Whether it closed before it could have seen anything beyond the first `sent` bytes. */
bool peer_closed_before(const struct peer *peer, uint64_t sent);
/* With `reset`, the other end gets an error in place of the end of the stream. */
void peer_close(struct peer *peer, bool reset);
