/* The sockets that workers ask for, and which workers listen on each. */
#include "daemon/io/cluster/internal.h"
#include "src/base/text.h"
#include "src/os/clock.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdlib.h>
#include <unistd.h>
#include <utlist.h>

#define LISTENERS_MAX 256

struct listener *listener_by_key(const struct cluster *cluster, int64_t key)
{
    struct listener *listener;
    DL_SEARCH_SCALAR(cluster->listeners, listener, socket.fd, key);
    return listener;
}

static struct listener *listener_by_query(const struct cluster *cluster, const char *query)
{
    struct listener *listener;
    DL_FOREACH (cluster->listeners, listener)
        if (text_equal(listener->query, query))
            break;
    return listener;
}

static struct member *member_find(const struct worker *worker, const struct listener *listener)
{
    struct member *member;
    LL_SEARCH_SCALAR2(worker->memberships, member, listener, listener, worker_next);
    return member;
}

void member_add(struct worker *worker, struct listener *listener)
{
    if (member_find(worker, listener))
        return;
    struct member *member = xcalloc(1, sizeof *member);
    member->worker = worker;
    member->listener = listener;
    member->served = listener->members ? listener->members->served : 0;
    DL_APPEND(listener->members, member);
    DL_APPEND2(worker->memberships, member, worker_prev, worker_next);
}

void member_remove(struct member *member)
{
    DL_DELETE(member->listener->members, member);
    DL_DELETE2(member->worker->memberships, member, worker_prev, worker_next);
    member->listener->unused_since = clock_steady_ms();
    free(member);
}

static struct listener *listener_add(struct cluster *cluster, struct listen_socket socket,
                                     const char *query, bool udp, json_t *data)
{
    struct listener *listener = xmalloc(sizeof *listener);
    *listener = (struct listener){
        .cluster = cluster,
        .socket = socket,
        .query = xstrdup(query),
        .udp = udp,
        .data = json_incref(data),
        .unused_since = clock_steady_ms(),
    };
    DL_APPEND(cluster->listeners, listener);
    return listener;
}

static void listener_close(struct listener *listener)
{
    struct member *member, *next;
    DL_FOREACH_SAFE (listener->members, member, next) {
        flood_recall(member);
        member_remove(member);
    }
    balancer_forget(listener);
    listen_socket_close(&listener->socket);
    DL_DELETE(listener->cluster->listeners, listener);
    json_decref(listener->data);
    free(listener->query);
    free(listener);
}

int64_t cluster_close_unused(struct cluster *cluster, int64_t grace_ms)
{
    int64_t now = clock_steady_ms(), next_due = 0;
    struct listener *listener, *next;
    DL_FOREACH_SAFE (cluster->listeners, listener, next) {
        int64_t due = listener->unused_since + grace_ms;
        if (!listener->members && due <= now)
            listener_close(listener);
        else if (!listener->members)
            next_due = timer_sooner(next_due, due);
    }
    return next_due;
}

void cluster_close_all(struct cluster *cluster)
{
    struct listener *listener, *next;
    DL_FOREACH_SAFE (cluster->listeners, listener, next)
        listener_close(listener);
}

bool cluster_has_port(const struct cluster *cluster, int port)
{
    const struct listener *listener;
    DL_FOREACH (cluster->listeners, listener)
        if (listen_socket_port(&listener->socket) == port)
            return true;
    return false;
}

static bool asks_for_udp(const json_t *query)
{
    return json_is_string(json_object_get(query, "addressType"));
}

static int bind_as_asked(struct listen_socket *socket, const struct worker *worker,
                         const json_t *query)
{
    /* A descriptor's number means nothing outside the worker. */
    if (json_get_int(query, "fd", -1) >= 0)
        return -ENOTSUP;
    struct credentials owner;
    struct error ignored;
    if (!credentials_resolve(&owner, worker->config->uid, worker->config->gid, &ignored))
        return -EPERM;
    const char *address = json_get_str(query, "address");
    int64_t port = json_get_int(query, "port", 0), flags = json_get_int(query, "flags", 0);
    bool udp = asks_for_udp(query);
    struct listen_request request = {
        .path = port < 0 ? address : NULL,
        .host = address,
        .port = (int)port,
        .udp = udp,
        .ipv6_only = flags & (udp ? UV_UDP_IPV6ONLY : UV_TCP_IPV6ONLY),
        .reuse_address = flags & UV_UDP_REUSEADDR,
        .umask = (int)worker->config->umask,
        .extra_mode = (json_get_bool(query, "readableAll", false) ? 0444 : 0) |
                      (json_get_bool(query, "writableAll", false) ? 0222 : 0),
        .owner = &owner,
    };
    int result = listen_socket_open(socket, &request);
    credentials_free(&owner);
    return result;
}

/* Apps often delete their socket's file before they listen, and so delete the live one. */
static int bind_again(struct listener *listener, const struct worker *worker, const json_t *query)
{
    struct listen_socket fresh;
    int result = bind_as_asked(&fresh, worker, query);
    if (result < 0)
        return result;
    struct member *member;
    DL_FOREACH (listener->members, member)
        flood_recall(member);
    balancer_accept(listener);
    poller_cancel(&listener->poller);
    dup3(fresh.fd, listener->socket.fd, O_CLOEXEC);
    close(fresh.fd);
    free(fresh.path);
    listener->socket.file_inode = fresh.file_inode;
    return 0;
}

static int find_or_bind(struct worker *worker, const json_t *query, struct listener **found)
{
    struct cluster *cluster = worker->cluster;
    const char *address = json_get_str(query, "address");
    AUTO_FREE char *name = xasprintf(
        "%s %" PRId64 " %" PRId64 " %s", asks_for_udp(query) ? "udp" : "tcp",
        json_get_int(query, "port", 0), json_get_int(query, "index", 0), address ? address : "");
    *found = listener_by_query(cluster, name);
    if (*found)
        return listen_socket_file_is_gone(&(*found)->socket) ? bind_again(*found, worker, query)
                                                             : 0;

    int count;
    const struct listener *counted;
    DL_COUNT(cluster->listeners, counted, count);
    struct listen_socket socket;
    int result = count < LISTENERS_MAX ? bind_as_asked(&socket, worker, query) : -EMFILE;
    if (result == -EADDRINUSE) {
        /* The app's last version may have asked for the same port in other words. */
        cluster_close_unused(cluster, 0);
        result = bind_as_asked(&socket, worker, query);
    }
    if (result == 0)
        *found = listener_add(cluster, socket, name, asks_for_udp(query), NULL);
    return result;
}

void listeners_answer_query(struct worker *worker, const json_t *query)
{
    struct listener *listener;
    int result = find_or_bind(worker, query, &listener);
    json_t *data = json_object_get(query, "data");
    json_auto_t *reply = json_pack("{s:s,s:I,s:i}", "cmd", "NODE_CLUSTER", "ack",
                                   (json_int_t)json_get_int(query, "seq", 0), "errno", result);
    if (result < 0) {
        /* A TLS server crashes on an answer with no data. */
        json_object_set(reply, "data", data);
        channel_send_json(worker->channel, reply, -1);
        return;
    }
    if (!listener->data && json_is_object(data))
        listener->data = json_incref(data);
    member_add(worker, listener);
    worker->cluster->hooks->changed(worker->owner);

    json_put_int(reply, "key", listener->socket.fd);
    json_object_set(reply, "data", listener->data);
    if (listener->udp) {
        json_auto_t *wrapped =
            json_pack("{s:s,s:s,s:O}", "cmd", "NODE_HANDLE", "type", "dgram.Native", "msg", reply);
        channel_send_json(worker->channel, wrapped, listener->socket.fd);
        return;
    }
    json_put(reply, "sockname", listen_socket_node_address(&listener->socket));
    channel_send_json(worker->channel, reply, -1);
    balancer_dispatch(listener);
}

void listeners_release(struct worker *worker, int64_t key)
{
    struct listener *listener = listener_by_key(worker->cluster, key);
    struct member *member = member_find(worker, listener);
    if (!member)
        return;
    member_remove(member);
    /* A server that is closed in the app's own course of things frees its port at once. */
    if (!listener->members && !listener->queue && worker->in_rotation)
        listener_close(listener);
    else
        balancer_dispatch(listener);
    worker->cluster->hooks->changed(worker->owner);
}

json_t *cluster_save(const struct cluster *cluster)
{
    json_t *saved = json_array();
    const struct listener *listener;
    DL_FOREACH (cluster->listeners, listener) {
        json_t *entry = listen_socket_save(&listener->socket);
        json_put_str(entry, "query", listener->query);
        json_put_bool(entry, "udp", listener->udp);
        json_object_set(entry, "data", listener->data);
        json_array_append_new(saved, entry);
    }
    return saved;
}

void cluster_restore(struct cluster *cluster, const json_t *saved)
{
    for (size_t i = 0; i < json_array_size(saved); i++) {
        const json_t *entry = json_array_get(saved, i);
        const char *query = json_get_str(entry, "query");
        struct listen_socket socket;
        if (query && listen_socket_restore(&socket, entry))
            listener_add(cluster, socket, query, json_get_bool(entry, "udp", false),
                         json_object_get(entry, "data"));
    }
}
