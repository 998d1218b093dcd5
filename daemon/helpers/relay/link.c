#include "daemon/helpers/relay/link.h"

#include <stdlib.h>
#include <utlist.h>

/* Well under any server's own limit, so that a request does not cross the server's close. */
#define IDLE_MS 500
#define YIELD_INTERVAL_MS 10

struct link *link_new(struct backend *backend, struct connection *user)
{
    struct link *link = xcalloc(1, sizeof *link);
    link->peer = (struct peer){.connection = user, .fd = -1};
    link->backend = backend;
    link->ipv6 = backend->ipv6;
    backend->links++;
    backend->connections++;
    return link;
}

static void leave_pool(struct relay *relay, struct link *link)
{
    DL_DELETE(*link->pool, link);
    DL_DELETE2(relay->idle, link, older, newer);
    link->pool = NULL;
    link->backend->connections++;
}

struct link *link_reuse(struct relay *relay, struct backend *backend, struct link *own,
                        struct connection *user)
{
    while (own && own->backend != backend)
        own = own->next;
    struct link *link = own ? own : backend->idle;
    if (link) {
        leave_pool(relay, link);
        link->peer.connection = user;
    }
    return link;
}

static void set_counted(bool *flag, size_t *count, bool value)
{
    *count = *count - *flag + value;
    *flag = value;
}

void link_count_request(struct link *link, bool open)
{
    set_counted(&link->has_request, &link->backend->requests, open);
    set_counted(&link->unanswered, &link->backend->unanswered, open && !link->reused);
}

void link_note_answer(struct link *link)
{
    link->reused = true;
    set_counted(&link->unanswered, &link->backend->unanswered, false);
}

/*
 * A server that gives each connection a worker of its own accepts no more once all are taken. If
 * a new link may be waiting for that reason, an old one makes way now and then.
 */
static bool should_yield(struct backend *backend, int64_t now)
{
    if (backend->unanswered == 0 || now - backend->yielded_at < YIELD_INTERVAL_MS)
        return false;
    backend->yielded_at = now;
    return true;
}

void link_release(struct relay *relay, struct link *link, struct link **own)
{
    struct backend *backend = link->backend;
    if (!backend->serving || link->peer.readable || should_yield(backend, relay->now)) {
        link_close(relay, link, false);
        return;
    }
    backend->connections--;
    link->peer.connection = NULL;
    link->idle_since = relay->now;
    link->pool = link->exclusive ? own : &backend->idle;
    DL_PREPEND(*link->pool, link);
    DL_APPEND2(relay->idle, link, older, newer);
}

void link_close(struct relay *relay, struct link *link, bool reset)
{
    if (link->pool)
        leave_pool(relay, link);
    link_count_request(link, false);
    link->backend->connections--;
    link->backend->links--;
    peer_close(&link->peer, reset);
    free(link);
}

void link_check_idle(struct relay *relay, struct peer *peer)
{
    if (peer->readable)
        link_close(relay, (struct link *)peer, false);
}

int64_t links_next_expiry(const struct relay *relay)
{
    return relay->idle ? relay->idle->idle_since + IDLE_MS : RELAY_NEVER;
}

void links_expire(struct relay *relay)
{
    for (struct link *link = relay->idle, *next; link && link->idle_since + IDLE_MS <= relay->now;
         link = next) {
        next = link->newer;
        link_close(relay, link, false);
    }
}

void links_close_unwanted(struct relay *relay)
{
    struct link *link, *next;
    DL_FOREACH_SAFE2 (relay->idle, link, next, newer)
        if (!link->backend->serving)
            link_close(relay, link, false);
}
