/* The instances that connections can go to, and the choice among them. */
#pragma once

#include "src/base/json.h"

#include <uthash.h>

struct backend {
    int port;
    int64_t index;
    bool serving;  /* it takes new connections; from any other, connections move when they can */
    bool draining; /* the daemon waits to hear that it is drained */
    bool busy;     /* it has a connection worth waiting for */
    bool ipv6;     /* it last answered on ::1 */
    size_t connections;
    int64_t avoid_until;
    uint64_t last_turn;
    UT_hash_handle hh;
};

struct backends {
    struct backend *by_port;
    size_t serving_count;
    uint64_t turn;
};

/* Takes the two lists of the daemon's routes. */
void backends_update(struct backends *backends, const json_t *serving, const json_t *draining);
/* The one with the fewest connections, or else the one for `client_hash`; NULL if none is fit. */
struct backend *backends_choose(struct backends *backends, const uint64_t *client_hash,
                                int64_t now);
void backends_free(struct backends *backends);
