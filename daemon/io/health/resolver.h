/* Host names to addresses, without blocking the loop and without threads. */
#pragma once

#include <stdbool.h>
#include <uv.h>

union address {
    struct sockaddr any;
    struct sockaddr_in v4;
    struct sockaddr_in6 v6;
};

struct addresses {
    union address items[4];
    size_t count;
};

struct resolver;

/* `problem` is NULL when there is at least one address. The resolver is gone by then. */
typedef void resolver_done_fn(void *data, const struct addresses *found, const char *problem);

/* Answers for numeric addresses and for localhost, which need no lookup. */
bool resolver_knows(const char *host, int port, struct addresses *found);
/* Asks /etc/hosts, then DNS. `done` is never called before this returns. */
struct resolver *resolver_start(uv_loop_t *loop, const char *host, int port, resolver_done_fn *done,
                                void *data);
void resolver_cancel(struct resolver *resolver);
