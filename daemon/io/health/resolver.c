#include "daemon/io/health/resolver.h"

#include "src/base/alloc.h"

#include <ares.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

/* Lookups are rare and short, so a timer drives c-ares, which saves tracking its sockets. */
#define POLL_MS 5

struct resolver {
    uv_timer_t timer;
    ares_channel channel;
    bool answered;
    int status;
    struct addresses found;
    resolver_done_fn *done;
    void *data;
};

bool resolver_knows(const char *host, int port, struct addresses *found)
{
    union address *items = found->items;
    if (strcasecmp(host, "localhost") == 0) {
        uv_ip4_addr("127.0.0.1", port, &items[0].v4);
        uv_ip6_addr("::1", port, &items[1].v6);
        found->count = 2;
    } else {
        found->count = uv_ip4_addr(host, port, &items[0].v4) == 0 ||
                       uv_ip6_addr(host, port, &items[0].v6) == 0;
    }
    return found->count > 0;
}

static void on_answer(void *data, int status, UNUSED int timeouts, struct ares_addrinfo *answer)
{
    struct resolver *resolver = data;
    struct addresses *found = &resolver->found;
    resolver->answered = true;
    resolver->status = status;
    if (!answer)
        return;
    for (const struct ares_addrinfo_node *node = answer->nodes;
         node && found->count < COUNT_OF(found->items); node = node->ai_next)
        memcpy(&found->items[found->count++], node->ai_addr, node->ai_addrlen);
    if (status == ARES_SUCCESS && found->count == 0)
        resolver->status = ARES_ENODATA;
    ares_freeaddrinfo(answer);
}

static void on_tick(uv_timer_t *timer)
{
    struct resolver *resolver = timer->data;
    if (!resolver->answered) {
        ares_socket_t sockets[ARES_GETSOCK_MAXNUM];
        unsigned wanted = (unsigned)ares_getsock(resolver->channel, sockets, ARES_GETSOCK_MAXNUM);
        for (unsigned i = 0; i < ARES_GETSOCK_MAXNUM; i++)
            if (wanted & 1U << i)
                ares_process_fd(resolver->channel, sockets[i], sockets[i]);
    }
    if (!resolver->answered)
        return;
    const char *problem = resolver->status ? ares_strerror(resolver->status) : NULL;
    resolver_cancel(resolver); /* its memory lasts until the end of this loop turn */
    resolver->done(resolver->data, &resolver->found, problem);
}

struct resolver *resolver_start(uv_loop_t *loop, const char *host, int port, resolver_done_fn *done,
                                void *data)
{
    struct resolver *resolver = xcalloc(1, sizeof *resolver);
    resolver->done = done;
    resolver->data = data;
    resolver->status = ares_init(&resolver->channel);
    resolver->answered = resolver->status != ARES_SUCCESS;
    if (!resolver->answered) {
        AUTO_FREE char *service = xasprintf("%d", port);
        struct ares_addrinfo_hints hints = {.ai_flags = ARES_AI_NUMERICSERV | ARES_AI_NOSORT,
                                            .ai_socktype = SOCK_STREAM};
        ares_getaddrinfo(resolver->channel, host, service, &hints, on_answer, resolver);
    }
    uv_timer_init(loop, &resolver->timer);
    resolver->timer.data = resolver;
    uv_timer_start(&resolver->timer, on_tick, 0, POLL_MS);
    return resolver;
}

static void on_closed(uv_handle_t *timer)
{
    free(timer->data);
}

void resolver_cancel(struct resolver *resolver)
{
    if (resolver->channel)
        ares_destroy(resolver->channel);
    uv_close((uv_handle_t *)&resolver->timer, on_closed);
}
