/*
 * Answers the workers' queries for a socket. A cluster's are taken one at a time, so that workers
 * that ask at once get the same socket. Each is in the journal until it has been answered.
 */
#include "daemon/io/cluster/internal.h"
#include "src/os/clock.h"
#include "src/os/file.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdlib.h>
#include <sys/socket.h>
#include <utlist.h>

#define LISTENERS_MAX 256
/* Of one worker's open queries, which are written to the journal at each answer. */
#define OPEN_BYTES_MAX ((size_t)64 * 1024)

struct query {
    struct worker *worker;
    json_t *message;
    size_t size;
    char *name; /* the same for all that ask for the same socket */
    bool udp;
    bool retried;
    struct query *prev, *next;
};

static int64_t sequence_of(const json_t *message)
{
    return json_get_int(message, "seq", 0);
}

/* The agent sends an abstract socket's name apart, after an @. */
static const char *address_of(const json_t *message)
{
    const char *abstract = json_get_str(message, "abstract");
    return abstract ? abstract : json_get_str(message, "address");
}

static bool is_udp(const json_t *message)
{
    return json_is_string(json_object_get(message, "addressType"));
}

static char *name_of(const json_t *message)
{
    const char *address = address_of(message);
    return xasprintf("%s %" PRId64 " %" PRId64 " %s", is_udp(message) ? "udp" : "tcp",
                     json_get_int(message, "port", 0), json_get_int(message, "index", 0),
                     address ? address : "");
}

static bool has_room(const struct cluster *cluster)
{
    const struct listener *listener;
    int count;
    DL_COUNT(cluster->listeners, listener, count);
    return count < LISTENERS_MAX;
}

static void enqueue(struct worker *worker, const json_t *message)
{
    AUTO_BUF struct buf text = {0};
    json_write(&text, message);
    struct query *query = xmalloc(sizeof *query);
    *query = (struct query){
        .worker = worker,
        .message = json_incref((json_t *)message),
        .size = text.length,
        .name = name_of(message),
        .udp = is_udp(message),
    };
    DL_APPEND(worker->cluster->queries, query);
}

static void query_free(struct cluster *cluster, struct query *query)
{
    DL_DELETE(cluster->queries, query);
    json_decref(query->message);
    free(query->name);
    free(query);
}

static json_t *make_reply(const json_t *message, int code)
{
    return json_pack("{s:s,s:I,s:i}", "cmd", "NODE_CLUSTER", "ack",
                     (json_int_t)sequence_of(message), "errno", code);
}

static void send_failure(const struct worker *worker, const json_t *message, int code)
{
    json_auto_t *reply = make_reply(message, code);
    /* A TLS server crashes on an answer with no data. */
    json_object_set(reply, "data", json_object_get(message, "data"));
    channel_send_json(worker->channel, reply, -1);
}

static void send_listener(struct worker *worker, const json_t *message, struct listener *listener)
{
    json_t *data = json_object_get(message, "data");
    if (!listener->data && json_is_object(data))
        listener->data = json_incref(data);
    member_add(worker, listener);
    worker->cluster->hooks->changed(worker->owner);

    json_auto_t *reply = make_reply(message, 0);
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

/* With `listener`, or if there is none with the negative errno `code`. */
static void answer_first(struct cluster *cluster, struct listener *listener, int code)
{
    struct worker *worker = cluster->queries->worker;
    if (listener)
        send_listener(worker, cluster->queries->message, listener);
    else
        send_failure(worker, cluster->queries->message, code);
    query_free(cluster, cluster->queries);
    cluster->hooks->changed(worker->owner);
}

static struct listen_request make_request(const struct query *query, const struct listener *known)
{
    const json_t *message = query->message;
    const struct app_config *config = query->worker->config;
    const char *address = address_of(message);
    int64_t port = json_get_int(message, "port", 0), flags = json_get_int(message, "flags", 0);
    struct listen_request request = {
        .file = socket_file_new(port < 0 ? address : NULL, config->uid, config->gid),
        .mode.umask = (int)config->umask,
        .mode.extra = (json_get_bool(message, "readableAll", false) ? 0444 : 0) |
                      (json_get_bool(message, "writableAll", false) ? 0222 : 0),
        .host = address ? xstrdup(address) : NULL,
        .port = (int)port,
        .udp = query->udp,
        .ipv6_only = flags & (query->udp ? UV_UDP_IPV6ONLY : UV_TCP_IPV6ONLY),
        .reuse_address = flags & UV_UDP_REUSEADDR,
    };
    request.file.inode = known ? known->socket.file.inode : 0;
    return request;
}

static void advance(void *data);

/* Also for callers in the midst of a change, which an answer would put in the journal half done. */
static void advance_soon(struct cluster *cluster)
{
    timer_set(&cluster->query_timer, cluster->queries ? clock_steady_ms() : 0, advance, cluster);
}

static void on_bound(void *data, const struct bind_result *result)
{
    struct cluster *cluster = data;
    struct query *query = cluster->queries;
    struct listener *known = listener_by_query(cluster, query->name);
    cluster->binding = NULL;
    if (result->code == 0 && known) {
        listener_replace_socket(known, result->socket);
        answer_first(cluster, known, 0);
    } else if (result->code == 0) {
        answer_first(cluster, listener_add(cluster, result->socket, query->name, query->udp), 0);
    } else if (result->code == -EALREADY) {
        /* If it was closed meanwhile, the query stays first and is bound anew. */
        if (known)
            answer_first(cluster, known, 0);
    } else if (result->code == -EADDRINUSE && !query->retried) {
        /* The app's last version may have asked for the same port in other words. */
        query->retried = true;
        cluster_close_unused(cluster, 0);
    } else {
        /* As libuv, and so Node, reports a missing folder. */
        answer_first(cluster, NULL, result->code == -ENOENT ? -EACCES : result->code);
    }
    advance(cluster);
}

static void advance(void *data)
{
    struct cluster *cluster = data;
    for (int64_t until = clock_steady_us() + LOOP_SLICE_US;
         cluster->queries && !cluster->binding;) {
        if (clock_steady_us() > until) {
            advance_soon(cluster);
            return;
        }
        const struct query *query = cluster->queries;
        struct listener *known = listener_by_query(cluster, query->name);
        /* A descriptor's number means nothing outside the worker. */
        if (json_get_int(query->message, "fd", -1) >= 0)
            answer_first(cluster, NULL, -ENOTSUP);
        else if (!known && !has_room(cluster))
            answer_first(cluster, NULL, -EMFILE);
        /* Apps often delete their socket's file before they listen, and so delete the live one. */
        else if (known && known->socket.file.inode <= 0)
            answer_first(cluster, known, 0);
        else
            cluster->binding = socket_bind(make_request(query, known), on_bound, cluster);
    }
}

void queries_add(struct worker *worker, const json_t *message)
{
    size_t open_bytes = 0;
    const struct query *query;
    DL_FOREACH (worker->cluster->queries, query) {
        /* A crash can repeat a message. */
        if (query->worker == worker && sequence_of(query->message) == sequence_of(message))
            return;
        open_bytes += query->worker == worker ? query->size : 0;
    }
    if (open_bytes > OPEN_BYTES_MAX) {
        send_failure(worker, message, -EMFILE);
        return;
    }
    enqueue(worker, message);
    advance(worker->cluster);
    if (worker->cluster->queries)
        worker->cluster->hooks->changed(worker->owner);
}

void queries_take_socket(struct worker *worker, const json_t *message)
{
    struct cluster *cluster = worker->cluster;
    AUTO_FREE char *name = name_of(message);
    int fd = channel_copy_descriptor(worker->channel);
    if (listener_by_query(cluster, name) || !has_room(cluster) || listen(fd, SOMAXCONN) < 0 ||
        !listen_socket_is_tcp_listener(fd) || fcntl(fd, F_SETFL, O_NONBLOCK) < 0) {
        fd_close(&fd);
        return;
    }
    listener_add(cluster, (struct listen_socket){.fd = fd}, name, false);
    cluster->hooks->changed(worker->owner);
}

void queries_forget(struct worker *worker)
{
    struct cluster *cluster = worker->cluster;
    if (cluster->queries && cluster->queries->worker == worker)
        socket_bind_cancel(&cluster->binding, &cluster->closing);
    struct query *query, *next;
    DL_FOREACH_SAFE (cluster->queries, query, next)
        if (query->worker == worker)
            query_free(cluster, query);
    advance_soon(cluster);
}

void queries_save(const struct worker *worker, json_t *saved)
{
    const struct query *query;
    DL_FOREACH (worker->cluster->queries, query)
        if (query->worker == worker)
            json_array_append(saved, query->message);
}

/* It waits for the loop, by when a socket that the last daemon bound for it has been closed. */
void queries_restore(struct worker *worker, const json_t *message)
{
    enqueue(worker, message);
    advance_soon(worker->cluster);
}
