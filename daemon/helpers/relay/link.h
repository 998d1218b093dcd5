/* A connection to a backend, and the pools in which it waits between requests. */
#pragma once

#include "daemon/helpers/relay/peer.h"
#include "daemon/helpers/relay/relay.h"

struct link {
    struct peer peer; /* first, so that an event's peer leads here */
    struct backend *backend;
    bool connected;
    bool ipv6;
    bool tried_both_families;
    bool reused;
    bool exclusive; /* no other client may have it */
    /* These two are counted in the backend. */
    bool has_request;
    bool unanswered;

    int64_t idle_since;
    struct link **pool; /* NULL while it is in use */
    struct link *prev, *next;
    struct link *older, *newer;
};

/* One that is yet to connect. */
struct link *link_new(struct backend *backend, struct connection *user);
/* An idle one, from `own` or else from the backend's pool; or NULL. */
struct link *link_reuse(struct relay *relay, struct backend *backend, struct link *own,
                        struct connection *user);
/* Counts a request as open, or as no longer so. */
void link_count_request(struct link *link, bool open);
void link_note_answer(struct link *link);
/* After a whole exchange: keeps it for the next, in `own` if it is exclusive, or closes it. */
void link_release(struct relay *relay, struct link *link, struct link **own);
void link_close(struct relay *relay, struct link *link, bool reset);

/* Closes an idle link if its backend has closed it, or has spoken out of turn. */
void link_check_idle(struct relay *relay, struct peer *peer);
int64_t links_next_expiry(const struct relay *relay);
void links_expire(struct relay *relay);
/* Closes the idle links of backends that no longer serve. */
void links_close_unwanted(struct relay *relay);
