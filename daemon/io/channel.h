/*
 * Node's message channel: one JSON value a line on a Unix socket. The relay speaks it too.
 *
 * Bytes leave the socket only after they have been dealt with, so a crash repeats a message
 * rather than losing it. Handlers must put up with that. The next daemon also carries on with the
 * messages that are queued, half sent or half received, but for two kinds that it drops whole:
 * a queued one that has a descriptor, and one of which a piece was being read at that instant.
 */
#pragma once

#include "src/base/json.h"
#include "src/base/line_reader.h"

/* In either direction, without the newline. A longer one is refused, or dropped when it comes. */
#define CHANNEL_MAX_MESSAGE ((size_t)1024 * 1024)

/* How a message begins with which the agent sends a socket. Its own fields are in "msg". */
#define CHANNEL_AGENT_SOCKET                                                                       \
    "{\"cmd\":\"NODE_HANDLE\",\"type\":\"net.Native\",\"msg\":{\"cmd\":\"NODE_PM\""

struct channel;

/* None of these may close the channel. */
struct channel_hooks {
    /* Not parsed, and perhaps not JSON: an app may write anything, at any rate. */
    void (*message)(void *data, struct line message);
    /* The event loop has answered channel_ping(). */
    void (*answered)(void *data, const json_t *answer);
    /* channel_save() would give something else now. */
    void (*changed)(void *data);
    /* Record all that has changed, before returning. */
    void (*commit)(void);
    void (*ended)(void *data);
};

/* Takes over `fd`. `preloaded` says that the far end runs pm's preload. */
struct channel *channel_open(int fd, bool preloaded, const struct channel_hooks *hooks, void *data);
/* The far end turns out to run the agent. An open ping is forgotten. */
void channel_set_preloaded(struct channel *channel);
/* Deals with what has arrived, without waiting for the loop. */
void channel_catch_up(struct channel *channel);
/* Within the `message` hook: a copy of the descriptor that came with the message, or -1. */
int channel_copy_descriptor(const struct channel *channel);
void channel_close(struct channel *channel);

/*
 * Sends or queues one message with its newline, and a copy of `fd` attached unless it is -1.
 * False, with nothing sent, if the far end has closed or a bound in send_queue.h is in the way.
 */
bool channel_send(struct channel *channel, const char *line, int fd);
bool channel_send_json(struct channel *channel, const json_t *message, int fd);
/* The same for a short message that must not wait: false if it would have to be queued. */
bool channel_send_now(struct channel *channel, const char *line, int fd);

/* Asks a Node process's event loop for an answer, unless a question is already open. */
void channel_ping(struct channel *channel);
/* How long the open question has waited, or -1 if there is none. */
int64_t channel_unanswered_us(const struct channel *channel);
/* How long the last answer took, or -1. */
int64_t channel_lag_us(const struct channel *channel);

/* NULL unless a message is under way. Restore it before anything is sent. */
json_t *channel_save(const struct channel *channel);
void channel_restore(struct channel *channel, const json_t *saved);
