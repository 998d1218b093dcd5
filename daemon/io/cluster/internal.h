/* What the files of this folder share. */
#pragma once

#include "daemon/io/cluster/cluster.h"
#include "daemon/io/listen_socket.h"
#include "daemon/loop/loop.h"

/* Accepted, and open in the daemon until a worker says that it has it. */
struct connection {
    int fd;
    int listener_key;
    int64_t accepted_at;
    struct connection *prev, *next;
};

/* A worker, as one of those that listen on a listener. */
struct member {
    struct worker *worker;
    struct listener *listener;
    int64_t served;
    bool direct;                              /* it has the socket and accepts by itself */
    struct member *prev, *next;               /* of the listener */
    struct member *worker_prev, *worker_next; /* of the worker */
};

/* Workers know it by its descriptor's number: Node's "key". */
struct listener {
    struct cluster *cluster;
    struct listen_socket socket;
    char *query; /* what workers ask for */
    bool udp;
    json_t *data; /* the first worker's TLS ticket keys, for all */
    struct member *members;
    int64_t unused_since;
    struct connection *queue;
    int queued;
    int64_t paused_until;
    struct poller *poller;
    struct timer *timer;
    struct listener *prev, *next;
};

struct worker {
    struct cluster *cluster;
    struct channel *channel;
    const struct app_config *config;
    int index;
    void *owner;
    bool in_rotation;
    bool draining;
    bool inherited; /* it may hold connections from the last daemon that it has not confirmed */
    int64_t closed; /* connections, by its own count; -1 until it has said */
    struct member *memberships;
    struct connection *handed;
    int handed_count;
    struct worker *prev, *next;
};

struct cluster {
    const struct cluster_hooks *hooks;
    enum balance balance;
    int64_t max_wait_ms;
    struct listener *listeners;
    struct worker *workers;
    struct connection *inherited; /* perhaps handed over already: see balancer_adopt() */
    bool flooded;
    int64_t window_began;
    int64_t closed_in_window;
    struct timer *flood_timer;
    struct cluster *prev, *next;
};

/* listeners.c */
struct listener *listener_by_key(const struct cluster *cluster, int64_t key);
void listeners_answer_query(struct worker *worker, const json_t *query);
void listeners_release(struct worker *worker, int64_t key);
void member_add(struct worker *worker, struct listener *listener);
void member_remove(struct member *member);

/* balancer.c */
void balancer_dispatch(struct listener *listener);
void balancer_dispatch_all(struct cluster *cluster);
void balancer_accept(struct listener *listener);
void balancer_serve(struct worker *worker);
void balancer_confirm(struct worker *worker, int64_t sequence, bool accepted);
void balancer_take_back(struct cluster *cluster, struct connection **list);
void balancer_adopt(struct listener *listener, int fd);
void balancer_forget(struct listener *listener);
bool balancer_send_connection(struct member *member, int fd, int sequence);

/* flood.c */
void flood_note_closed(struct worker *worker, int64_t closed);
/* Lends or recalls the socket as need be. Returns whether any worker now accepts by itself. */
bool flood_share(struct listener *listener);
void flood_recall(struct member *member);
