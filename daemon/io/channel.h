/*
 * Node's message channel: one JSON value a line on a Unix socket. The relay speaks it too.
 *
 * Bytes leave the socket only after they have been dealt with, so a crash repeats a message
 * rather than losing it. Handlers must put up with that.
 */
#pragma once

#include "src/base/json.h"

/* Longer messages are dropped. */
#define CHANNEL_MAX_MESSAGE ((size_t)1024 * 1024)

struct channel;

/* None of these may close the channel. */
struct channel_hooks {
    void (*message)(void *data, const json_t *message);
    /* The event loop has answered channel_ping(). */
    void (*answered)(void *data, const json_t *answer);
    /* Messages are about to leave the socket: record what they changed. */
    void (*consuming)(void);
    void (*ended)(void *data);
};

/* Takes over `fd`. `preloaded` says that the far end runs pm's preload. */
struct channel *channel_open(int fd, bool preloaded, const struct channel_hooks *hooks, void *data);
/* Deals with what has arrived, without waiting for the loop. */
void channel_catch_up(struct channel *channel);
void channel_close(struct channel *channel);

/* One whole message with its newline, and `fd` attached unless it is -1; or false and nothing. */
bool channel_send(struct channel *channel, const char *line, int fd);
bool channel_send_json(struct channel *channel, const json_t *message, int fd);

/* Asks a Node process's event loop for an answer, unless a question is already open. */
void channel_ping(struct channel *channel);
/* How long the open question has waited, or -1 if there is none. */
int64_t channel_unanswered_us(const struct channel *channel);
/* How long the last answer took, or -1. */
int64_t channel_lag_us(const struct channel *channel);

/* Whether a line is worth parsing: an app may write anything, at any rate. */
bool channel_line_matters(const char *line, size_t size);

/* NULL unless a message is under way. Restore it before anything is sent. */
json_t *channel_save(const struct channel *channel);
void channel_restore(struct channel *channel, const json_t *saved);
