/* The sockets that workers ask for, and which workers listen on each. */
#include "daemon/io/cluster/internal.h"
#include "src/base/text.h"
#include "src/os/clock.h"

#include <fcntl.h>
#include <stdlib.h>
#include <unistd.h>
#include <utlist.h>

/* Of all clusters, by address: those that the last daemon may have accepted from. */
static struct listener *restored;

struct listener *listener_by_key(const struct cluster *cluster, int64_t key)
{
    struct listener *listener;
    DL_SEARCH_SCALAR(cluster->listeners, listener, socket.fd, key);
    return listener;
}

struct listener *listener_by_query(const struct cluster *cluster, const char *query)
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
    member->moves = -1;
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

struct listener *listener_add(struct cluster *cluster, struct listen_socket socket,
                              const char *query, bool udp)
{
    struct listener *listener = xmalloc(sizeof *listener);
    *listener = (struct listener){
        .cluster = cluster,
        .socket = socket,
        .query = xstrdup(query),
        .udp = udp,
        .move_queue = {-1, -1},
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
    move_queue_close(listener);
    socket_close(&listener->socket, &listener->cluster->closing);
    if (listener->restored_address)
        HASH_DEL(restored, listener);
    free(listener->restored_address);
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

bool cluster_is_closing(const struct cluster *cluster)
{
    return cluster->closing.jobs != NULL;
}

void listener_replace_socket(struct listener *listener, struct listen_socket fresh)
{
    struct member *member;
    DL_FOREACH (listener->members, member)
        flood_recall(member);
    balancer_accept(listener);
    poller_cancel(&listener->poller);
    /* The workers know it by its number, so that stays. */
    int key = listener->socket.fd;
    struct listen_socket old = {fcntl(key, F_DUPFD_CLOEXEC, 0), listener->socket.file};
    dup3(fresh.fd, key, O_CLOEXEC);
    close(fresh.fd);
    listener->socket.file = fresh.file;
    old.file.inode = 0;
    socket_close(&old, NULL);
}

void listeners_release(struct worker *worker, int64_t key)
{
    struct listener *listener = listener_by_key(worker->cluster, key);
    struct member *member = member_find(worker, listener);
    if (!member)
        return;
    member_remove(member);
    /* A server that is closed in the app's own course of things frees its port at once. */
    if (!listener->members && !listener->queue && (worker->in_rotation || !worker->may_have_served))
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
        move_queue_save(listener, entry);
        json_array_append_new(saved, entry);
    }
    if (cluster_is_closing(cluster))
        json_array_append_new(
            saved, json_pack("{s:o}", "closing", closing_sockets_save(&cluster->closing)));
    return saved;
}

static void restore_listener(struct cluster *cluster, const json_t *saved)
{
    const char *query = json_get_str(saved, "query");
    struct listen_socket socket;
    if (!query || !listen_socket_restore(&socket, saved))
        return;
    struct listener *listener =
        listener_add(cluster, socket, query, json_get_bool(saved, "udp", false));
    listener->data = json_incref(json_object_get(saved, "data"));
    move_queue_restore(listener, saved);
    if (listener->udp)
        return;
    char *address = listener->restored_address = listen_socket_address_key(socket.fd, false);
    HASH_ADD_KEYPTR(hh, restored, address, strlen(address), listener);
}

void cluster_restore(struct cluster *cluster, const json_t *saved)
{
    for (size_t i = 0; i < json_array_size(saved); i++) {
        const json_t *entry = json_array_get(saved, i);
        restore_listener(cluster, entry);
        closing_sockets_restore(&cluster->closing, json_object_get(entry, "closing"));
    }
}

static struct listener *accepted_from(int connection, bool any_host)
{
    AUTO_FREE char *address = listen_socket_address_key(connection, any_host);
    struct listener *listener;
    HASH_FIND_STR(restored, address, listener);
    return listener;
}

bool cluster_adopt_connection(int fd)
{
    if (!restored || !listen_socket_is_connection(fd))
        return false;
    struct listener *listener = accepted_from(fd, false);
    if (!listener)
        listener = accepted_from(fd, true);
    if (listener)
        balancer_adopt(listener, fd);
    return listener != NULL;
}
