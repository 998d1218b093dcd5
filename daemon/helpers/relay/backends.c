#include "daemon/helpers/relay/backends.h"

#include "src/base/rendezvous.h"

#include <stdlib.h>

static struct backend *find_or_add(struct backends *backends, json_int_t number)
{
    if (number < 1 || number > UINT16_MAX)
        return NULL;
    int port = (int)number;
    struct backend *backend;
    HASH_FIND_INT(backends->by_port, &port, backend);
    if (!backend) {
        backend = xcalloc(1, sizeof *backend);
        backend->port = port;
        HASH_ADD_INT(backends->by_port, port, backend);
    }
    return backend;
}

void backends_update(struct backends *backends, const json_t *routes)
{
    struct backend *backend;
    struct backend *next;
    HASH_ITER (hh, backends->by_port, backend, next)
        backend->serving = backend->draining = backend->patient = backend->told_streaming = false;
    size_t i;
    const json_t *item;
    json_array_foreach (json_object_get(routes, "backends"), i, item) {
        backend = find_or_add(backends, json_get_int(item, "port", 0));
        if (backend) {
            backend->serving = true;
            backend->index = json_get_int(item, "index", 0);
        }
    }
    json_array_foreach (json_object_get(routes, "draining"), i, item) {
        backend = find_or_add(backends, json_integer_value(item));
        if (backend) {
            backend->serving = false;
            backend->draining = true;
        }
    }
    json_array_foreach (json_object_get(routes, "patient"), i, item) {
        backend = find_or_add(backends, json_integer_value(item));
        if (backend)
            backend->patient = true;
    }
    backends->serving_count = 0;
    HASH_ITER (hh, backends->by_port, backend, next) {
        backends->serving_count += backend->serving;
        if (!backend->serving && !backend->draining && backend->links == 0) {
            HASH_DEL(backends->by_port, backend);
            free(backend);
        }
    }
}

static bool is_better(const struct backend *a, const struct backend *b, const struct choice *choice)
{
    if (a->index == choice->index || b->index == choice->index)
        return a->index == choice->index;
    if (choice->hashed)
        return rendezvous_weight(choice->hash, a->index) >
               rendezvous_weight(choice->hash, b->index);
    size_t load_a = choice->by_requests ? a->requests : a->connections;
    size_t load_b = choice->by_requests ? b->requests : b->connections;
    return load_a != load_b ? load_a < load_b : a->last_turn < b->last_turn;
}

struct backend *backends_choose(struct backends *backends, const struct choice *choice,
                                bool last_call, int64_t now)
{
    struct backend *best = NULL;
    for (struct backend *backend = backends->by_port; backend; backend = backend->hh.next)
        if ((last_call ? backend->draining : backend->serving) && backend->avoid_until <= now &&
            (backend->port != choice->avoided_port || choice->avoid_until <= now) &&
            (!best || is_better(backend, best, choice)))
            best = backend;
    if (best)
        best->last_turn = ++backends->turn;
    return best;
}

void backends_free(struct backends *backends)
{
    struct backend *backend = backends->by_port;
    HASH_CLEAR(hh, backends->by_port);
    for (struct backend *next; backend; backend = next) {
        next = backend->hh.next;
        free(backend);
    }
}
