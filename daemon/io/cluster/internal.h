/* What the files of this folder share. */
#pragma once

#include "daemon/io/cluster/cluster.h"
#include "daemon/io/socket_jobs.h"

#include <uthash.h>

enum queue_end {
    QUEUE_SEND,
    QUEUE_RECEIVE,
    QUEUE_ENDS
};

/* Accepted, and open in the daemon until a worker says that it has it. */
struct connection {
    int fd;
    int listener_key;
    int64_t accepted_at;
    uint64_t client; /* a hash of its address, once needed */
    struct connection *prev, *next;
};

/* A worker, as one of those that listen on a listener. */
struct member {
    struct worker *worker;
    struct listener *listener;
    int64_t served;
    bool has_move_queue;
    int moves;                  /* what it was last told that it may do with that; -1 if unknown */
    bool direct;                /* it has the socket and accepts by itself */
    struct member *prev, *next; /* of the listener */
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
    int move_queue[QUEUE_ENDS]; /* -1 until a worker needs it */
    struct poller *move_poller;
    char *restored_address; /* NULL unless the last daemon may have accepted from it */
    struct listener *prev, *next;
    UT_hash_handle hh;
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
    int64_t open;   /* those that could move, likewise */
    enum agent agent;
    bool may_have_served;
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
    int64_t spread_review_at;
    int spread_retries;
    struct timer *spread_timer;
    struct timer *share_timer;
    struct query *queries;
    struct socket_job *binding; /* for the first query */
    struct timer *query_timer;
    struct closing_sockets closing;
};

/* listeners.c */
struct listener *listener_by_key(const struct cluster *cluster, int64_t key);
struct listener *listener_by_query(const struct cluster *cluster, const char *query);
struct listener *listener_add(struct cluster *cluster, struct listen_socket socket,
                              const char *query, bool udp);
/* For a Unix socket whose file has been deleted. Takes over `fresh`. */
void listener_replace_socket(struct listener *listener, struct listen_socket fresh);
void listeners_release(struct worker *worker, int64_t key);
void member_add(struct worker *worker, struct listener *listener);
void member_remove(struct member *member);

/* queries.c */
void queries_add(struct worker *worker, const json_t *message);
/* A socket that the worker has bound where the daemon may not. Its query for it follows. */
void queries_take_socket(struct worker *worker, const json_t *message);
void queries_forget(struct worker *worker);
/* Appends each open one to the array. */
void queries_save(const struct worker *worker, json_t *saved);
void queries_restore(struct worker *worker, const json_t *message);

/* balancer.c */
void balancer_dispatch(struct listener *listener);
void balancer_dispatch_all(struct cluster *cluster);
void balancer_accept(struct listener *listener);
void balancer_add(struct listener *listener, int fd);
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

/* move_queue.c */
/* `has_room` says that the daemon may take more connections itself. */
void move_queue_update(struct listener *listener, bool has_room);
void move_queue_close(struct listener *listener);
void move_queue_save(const struct listener *listener, json_t *saved);
void move_queue_restore(struct listener *listener, const json_t *saved);

/* spread.c */
void spread_review_soon(struct cluster *cluster);
