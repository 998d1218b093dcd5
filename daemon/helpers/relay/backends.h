/* The instances that connections can go to, and the choice among them. */
#pragma once

#include "src/base/json.h"
#include "src/proto/request_counts.h"

#include <uthash.h>

/* What a connection asks of a drain, in rising order. */
enum work {
    WORK_NONE,
    WORK_STREAM, /* it may never end */
    WORK_BUSY,
};

struct backend {
    int port;
    int64_t index;
    bool serving;  /* it takes new requests and connections */
    bool draining; /* the daemon waits to hear that it is drained */
    bool patient;  /* others serve meanwhile, so its streams may run on */
    bool told_streaming;
    enum work work;
    bool ipv6;          /* it last answered on ::1 */
    size_t links;       /* all that are open to it */
    size_t connections; /* links that a client is using */
    size_t requests;    /* open ones, streams aside */
    size_t unanswered;  /* links on which it has yet to answer a first request */
    struct link *idle;  /* those that any client may use, the latest first */
    struct request_counts counts;
    int64_t reported; /* the number of requests that the daemon knows of */
    int64_t yielded_at;
    int64_t avoid_until;
    uint64_t last_turn;
    UT_hash_handle hh;
};

/* How to choose, in order of precedence. */
struct choice {
    int64_t index; /* that instance if it is fit; or -1 */
    bool hashed;
    uint64_t hash;
    bool by_requests; /* or else by connections */
    /* One that has just failed this request. Its other clients may be sticky, and stay. */
    int avoided_port;
    int64_t avoid_until;
};

struct backends {
    struct backend *by_port;
    size_t serving_count;
    uint64_t turn;
};

void backends_update(struct backends *backends, const json_t *routes);
/* NULL if none is fit. With `last_call`, those that are still draining are the fit ones. */
struct backend *backends_choose(struct backends *backends, const struct choice *choice,
                                bool last_call, int64_t now);
void backends_free(struct backends *backends);
