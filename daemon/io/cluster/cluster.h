/*
 * The primary's side of Node's cluster protocol: it binds what an app's workers ask to listen on,
 * and distributes the connections.
 */
#pragma once

#include "daemon/io/channel.h"
#include "src/config/app_config.h"

/* Node's are far shorter. Pass no longer one to worker_handle_message(). */
#define CLUSTER_MAX_MESSAGE ((size_t)8 * 1024)

struct cluster; /* one app's */
struct worker;

/* What runs inside a worker, by its own account. */
enum agent {
    AGENT_UNKNOWN,
    AGENT_FULL,
    AGENT_OUTDATED,   /* an earlier version started it */
    AGENT_PERMISSION, /* Node's permission model keeps the native part out */
    AGENT_UNLOADABLE,
};

struct cluster_hooks {
    /* The sockets, or this worker's queries or share in them, changed. Record it before returning.
     */
    void (*changed)(void *worker_owner);
    void (*listening)(void *worker_owner);
    /* It is draining, and has only connections left that may never end. */
    void (*streaming)(void *worker_owner);
    void (*drained)(void *worker_owner);
    /* cluster_is_closing() may have become false. */
    void (*closed)(void *cluster_owner);
};

struct cluster *cluster_new(const struct cluster_hooks *hooks);
/* Its workers must have left. */
void cluster_free(struct cluster *cluster);
/* `max_wait_ms` is how long a connection may wait while no worker is in rotation. */
void cluster_configure(struct cluster *cluster, void *owner, enum balance balance,
                       int64_t max_wait_ms);

/*
 * A socket outlives its workers, so that connections wait through a restart. This closes those
 * that have had none for `grace_ms`, and returns when the next one is due, or 0.
 */
int64_t cluster_close_unused(struct cluster *cluster, int64_t grace_ms);
void cluster_close_all(struct cluster *cluster);
/* Whether the file of a closed socket may still be there. */
bool cluster_is_closing(const struct cluster *cluster);
bool cluster_has_port(const struct cluster *cluster, int port);

/* It starts out of rotation. `channel` and `config` must last until it leaves. */
struct worker *worker_join(struct cluster *cluster, struct channel *channel,
                           const struct app_config *config, int index, void *owner);
/* Connections that it was handed and has not taken go to the others. */
void worker_leave(struct worker *worker);
void worker_set_in_rotation(struct worker *worker, bool in_rotation);
/* Takes it out of rotation for good. False if it cannot be told. With `patient` it waits for
 * streams too. */
bool worker_drain(struct worker *worker, bool patient);
/* Why its connections cannot move, or NULL. */
const char *worker_agent_problem(const struct worker *worker);

void worker_handle_message(struct worker *worker, const json_t *message);
void worker_handle_answer(struct worker *worker, const json_t *answer);

void worker_add_labels(const struct worker *worker, struct strlist *labels);
/* A connection to this worker's server on `port` (0 for its first), or -1 if it has none. */
int worker_connect(struct worker *worker, int port);

json_t *cluster_save(const struct cluster *cluster);
void cluster_restore(struct cluster *cluster, const json_t *saved);
json_t *worker_save(const struct worker *worker);
void worker_restore(struct worker *worker, const json_t *saved);
/* Takes over `fd` if it is a connection that the last daemon had accepted for some app. */
bool cluster_adopt_connection(int fd);
