/* One of a connection's two sockets, and the flow of bytes from one to the other. */
#pragma once

#include "daemon/helpers/relay/http_framing.h"

struct peer {
    struct connection *connection;
    int fd;
    /* Events are edge-triggered, so these remember them until a call would block. */
    bool readable;
    bool writable;
    bool hung_up;
    bool failed;

    bool ended;        /* nothing more will be read from it */
    bool shut;         /* nothing more will be written to it */
    struct buf unsent; /* at most one read's worth, kept only while the socket is full */
};

enum flow {
    FLOW_NONE,
    FLOW_SOME,
    FLOW_MORE, /* it stopped to give the others a turn */
    FLOW_READ_FAILED,
    FLOW_WRITE_FAILED,
};

typedef void peer_observer(struct http_framing *http, const char *bytes, size_t size);

/* Starts to watch the socket, or asks for its present state to be reported again. */
bool peer_watch(struct peer *peer, int epoll, int operation);
void peer_note_events(struct peer *peer, uint32_t events);
/* Sends what `to` has unsent and then, unless `from` is NULL, what can be read from that. */
enum flow peer_forward(struct peer *from, struct peer *to, peer_observer *observe,
                       struct http_framing *http);
/* With `reset`, the other end gets an error in place of the end of the stream. */
void peer_close(struct peer *peer, bool reset);
