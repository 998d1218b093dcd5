/* Which of an app's instances get connections, and for how long its sockets stay open. */
#pragma once

#include "daemon/decisions/lifecycle.h"

#define TRAFFIC_NEVER INT64_MAX
/* With nobody else to serve, one that listens but has not said "ready" does after this long. */
#define TRAFFIC_STAND_IN_AFTER_MS 3000
/* An instance that listens on one port may be about to ask for another. */
#define TRAFFIC_MORE_PORTS_MS 1000

/* Any instance but a relay. */
struct traffic_instance {
    const struct lifecycle *life;
    bool listed;
    bool health_checked;
    bool relayed;
};

/* What an app's instances add up to. Begin with TRAFFIC_NONE. */
struct traffic {
    bool wanted; /* one serves or is going to */
    bool any_online;
    bool any_process;
    bool any_queued;
    bool any_yet_to_listen;
    bool any_relayed_ending; /* a relay may still carry its connections */
    int64_t stand_in_from;
    int64_t more_ports_until;
};

#define TRAFFIC_NONE ((struct traffic){.stand_in_from = TRAFFIC_NEVER})

/* A `listen` socket. */
struct traffic_socket {
    bool activation;        /* the instances accept on it themselves */
    bool fresh;             /* no process has been started with it yet */
    int64_t unserved_since; /* 0 while an instance serves */
};

void traffic_add(struct traffic *traffic, const struct traffic_instance *instance);

/* Each of these is a time, which may have passed, or TRAFFIC_NEVER. */

/* From when the instance gets connections. */
int64_t traffic_serves_from(const struct traffic *traffic, const struct traffic_instance *instance);
/* Until when a cluster's sockets that have no worker are kept for one that may ask for them. */
int64_t traffic_expects_listeners_until(const struct traffic *traffic);
/* When the socket is to be closed. Keeps its `unserved_since` up to date. */
int64_t traffic_socket_closes_at(const struct traffic *traffic, struct traffic_socket *socket,
                                 int64_t listen_timeout, int64_t now);

/* `time` if it is still to come, or else 0: what to set a timer to. */
int64_t traffic_wake_at(int64_t time, int64_t now);
