/*
 * pm-relay passes the requests or connections of one listener to an app's instances, each on a
 * loopback port of its own. It is a process apart so that those connections outlive the daemon.
 */
#pragma once

#include "daemon/helpers/relay/backends.h"

#define RELAY_CONTROL_FD 3
#define RELAY_LISTENER_FD 4
#define RELAY_COUNTS_INTERVAL_MS 1000
#define RELAY_NEVER INT64_MAX

struct relay {
    int epoll;
    int64_t now;
    int64_t next_review; /* the earliest time at which a connection needs a look */
    int64_t next_counts; /* when the daemon is to hear of new requests */
    struct backends backends;
    struct connection *connections;
    size_t connection_count;

    struct link *idle; /* the oldest first */
    bool speaks_http;  /* a backend has answered in it */

    json_t *routes; /* holds the next two */
    const char *cookie;
    const json_t *trusted;
    bool per_connection;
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

/* The app is stopping: no backend is left, and none will come. */
static inline bool relay_is_closing_down(const struct relay *relay)
{
    return !relay->accepting && relay->backends.serving_count == 0;
}
