/*
 * pm-relay passes the connections of one listener to an app's instances, each on a loopback port
 * of its own. It is a process apart so that those connections outlive the daemon.
 */
#pragma once

#include "daemon/helpers/relay/backends.h"

#define RELAY_CONTROL_FD 3
#define RELAY_LISTENER_FD 4
#define RELAY_NEVER INT64_MAX

struct relay {
    int epoll;
    int64_t now;
    int64_t next_review; /* the earliest time at which a connection needs a look */
    struct backends backends;
    struct connection *connections;
    size_t connection_count;

    bool accepting;
    bool ip_hash;
    bool proxy_protocol;
    int64_t wait;
};

static inline void relay_review_by(struct relay *relay, int64_t time)
{
    if (time < relay->next_review)
        relay->next_review = time;
}
