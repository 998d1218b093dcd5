/* A connection to the daemon, here or through ssh. It prints nothing. */
#pragma once

#include "src/base/json.h"

/* Failures of the connection, beside the daemon's own `enum rpc_code`. */
enum client_code {
    CLIENT_NO_DAEMON = 1,
    CLIENT_UNREACHABLE,
    CLIENT_SILENT,
    CLIENT_CUT_OFF,
};

struct client_options {
    const char *host;  /* [USER@]HOST, or NULL for this machine */
    bool start_daemon; /* only for programs in bindir, which can find pmd */
    bool any_protocol;
    /* Gets each notification. `params` is borrowed. */
    void (*on_notification)(void *context, const char *method, const json_t *params);
    void *context;
};

/* A reply owns its JSON. On failure `code` is not 0, and `result` is the error's data, or NULL. */
struct reply {
    json_t *result;
    int code;
    struct error error;
};

#define AUTO_REPLY __attribute__((cleanup(reply_free)))
void reply_free(struct reply *reply);

struct client;

/* Connects and pings. Returns NULL with the cause in `failure`. */
struct client *client_open(const struct client_options *options, struct reply *failure);
void client_close(struct client *client);

/* The daemon's answer to that first ping. */
const json_t *client_daemon(const struct client *client);
/* The folder where ssh logged in, or NULL for a daemon on this machine. */
const char *client_remote_folder(const struct client *client);

/*
 * Takes over `params`, which may be NULL. Waits as long as the daemon answers pings. If the daemon
 * is replaced meanwhile, it asks again where that is harmless, or fails with CLIENT_CUT_OFF. A
 * connection that was lost is made again first; a subscription is not.
 */
bool client_call(struct client *client, const char *method, json_t *params, struct reply *reply);

/* For poll(): when it is readable, call client_dispatch(). -1 once the connection is lost. */
int client_fd(const struct client *client);
/* Hands on the notifications that have come, without waiting. False once the connection is lost. */
bool client_dispatch(struct client *client);
