/* Clusters, their workers, and what a worker's messages mean. */
#include "daemon/io/cluster/internal.h"
#include "src/base/text.h"
#include "src/os/file.h"

#include <stdlib.h>
#include <utlist.h>

struct cluster *cluster_new(const struct cluster_hooks *hooks)
{
    struct cluster *cluster = xcalloc(1, sizeof *cluster);
    cluster->hooks = hooks;
    cluster->closing.closed = hooks->closed;
    return cluster;
}

void cluster_free(struct cluster *cluster)
{
    cluster_close_all(cluster);
    balancer_take_back(cluster, &cluster->inherited);
    timer_cancel(&cluster->flood_timer);
    timer_cancel(&cluster->spread_timer);
    timer_cancel(&cluster->share_timer);
    closing_sockets_forget(&cluster->closing);
    free(cluster);
}

void cluster_configure(struct cluster *cluster, void *owner, enum balance balance,
                       int64_t max_wait_ms)
{
    cluster->closing.owner = owner;
    cluster->balance = balance;
    cluster->max_wait_ms = max_wait_ms;
    balancer_dispatch_all(cluster);
}

struct worker *worker_join(struct cluster *cluster, struct channel *channel,
                           const struct app_config *config, int index, void *owner)
{
    struct worker *worker = xmalloc(sizeof *worker);
    *worker = (struct worker){
        .cluster = cluster, .channel = channel, .config = config, .index = index, .owner = owner};
    DL_APPEND(cluster->workers, worker);
    return worker;
}

void worker_leave(struct worker *worker)
{
    struct cluster *cluster = worker->cluster;
    struct member *member, *next;
    DL_FOREACH_SAFE2 (worker->memberships, member, next, worker_next)
        member_remove(member);
    queries_forget(worker);
    balancer_take_back(cluster, &worker->handed);
    DL_DELETE(cluster->workers, worker);
    free(worker);
    spread_review_soon(cluster);
    balancer_dispatch_all(cluster);
}

void worker_set_in_rotation(struct worker *worker, bool in_rotation)
{
    in_rotation &= !worker->draining;
    if (worker->in_rotation == in_rotation)
        return;
    worker->in_rotation = in_rotation;
    worker->may_have_served = true;
    spread_review_soon(worker->cluster);
    struct member *member;
    DL_FOREACH2 (worker->memberships, member, worker_next) {
        /* It starts level with the others, and is owed nothing for the time it was away. */
        for (const struct member *other = member->listener->members; other; other = other->next)
            if (other != member && other->worker->in_rotation)
                member->served = other->served;
        balancer_dispatch(member->listener);
    }
}

bool worker_drain(struct worker *worker, bool patient)
{
    worker->draining = true;
    worker_set_in_rotation(worker, false);
    json_auto_t *message =
        json_pack("{s:s,s:b,s:I,s:b}", "cmd", "NODE_PM", "drain", true, "timeout",
                  (json_int_t)worker->config->drain_timeout, "patient", patient);
    return channel_send_json(worker->channel, message, -1);
}

const char *worker_agent_problem(const struct worker *worker)
{
    static const char *const problems[] = {
        [AGENT_OUTDATED] = "an earlier pm started it; reload it",
        [AGENT_PERMISSION] = "Node's permission model keeps the agent's native part out",
        [AGENT_UNLOADABLE] = "its Node cannot load the agent's native part",
    };
    return problems[worker->agent];
}

void worker_handle_message(struct worker *worker, const json_t *message)
{
    const struct cluster_hooks *hooks = worker->cluster->hooks;
    const char *act = json_get_str(message, "act");
    if (json_object_get(message, "ack")) {
        balancer_confirm(worker, json_get_int(message, "ack", -1),
                         json_get_bool(message, "accepted", false));
    } else if (text_equal(act, "queryServer")) {
        queries_add(worker, message);
    } else if (text_equal(act, "listening")) {
        /* The answer says what its agent can do. */
        if (worker->agent == AGENT_UNKNOWN)
            channel_ping(worker->channel);
        hooks->listening(worker->owner);
    } else if (text_equal(act, "bound")) {
        queries_take_socket(worker, message);
    } else if (text_equal(act, "moved")) {
        spread_review_soon(worker->cluster);
    } else if (text_equal(act, "streaming")) {
        hooks->streaming(worker->owner);
    } else if (text_equal(act, "close")) {
        listeners_release(worker, json_get_int(message, "key", -1));
    } else if (text_equal(act, "drained")) {
        hooks->drained(worker->owner);
    } else if (text_equal(act, "exitedAfterDisconnect")) {
        json_auto_t *reply = json_pack("{s:s,s:I}", "cmd", "NODE_CLUSTER", "ack",
                                       (json_int_t)json_get_int(message, "seq", 0));
        channel_send_json(worker->channel, reply, -1);
    }
}

void worker_handle_answer(struct worker *worker, const json_t *answer)
{
    const char *agent = json_get_str(answer, "agent");
    worker->agent = !agent                            ? AGENT_OUTDATED
                    : text_equal(agent, "full")       ? AGENT_FULL
                    : text_equal(agent, "permission") ? AGENT_PERMISSION
                                                      : AGENT_UNLOADABLE;
    worker->open = json_get_int(answer, "open", 0);
    worker->inherited = false;
    flood_note_closed(worker, json_get_int(answer, "closed", 0));
    balancer_serve(worker);
}

void worker_add_labels(const struct worker *worker, struct strlist *labels)
{
    const struct member *member;
    DL_FOREACH2 (worker->memberships, member, worker_next)
        strlist_add_owned(labels, listen_socket_label(&member->listener->socket));
}

int worker_connect(struct worker *worker, int port)
{
    struct member *member;
    DL_FOREACH2 (worker->memberships, member, worker_next)
        if (!member->listener->udp &&
            (!port || listen_socket_port(&member->listener->socket) == port))
            break;
    int ends[2];
    if (!member || !listen_socket_connected_pair(ends))
        return -1;
    /* If this fails, the caller finds the connection closed. */
    balancer_send_connection(member, ends[1], -1);
    fd_close(&ends[1]);
    return ends[0];
}

/* The keys of its listeners, and then its open queries. */
json_t *worker_save(const struct worker *worker)
{
    json_t *saved = json_array();
    const struct member *member;
    DL_FOREACH2 (worker->memberships, member, worker_next)
        json_array_append_new(saved, json_integer(member->listener->socket.fd));
    queries_save(worker, saved);
    return saved;
}

void worker_restore(struct worker *worker, const json_t *saved)
{
    for (size_t i = 0; i < json_array_size(saved); i++) {
        const json_t *entry = json_array_get(saved, i);
        struct listener *listener = listener_by_key(worker->cluster, json_integer_value(entry));
        if (json_is_object(entry)) {
            queries_restore(worker, entry);
        } else if (listener) {
            member_add(worker, listener);
            listen_socket_assume_owner(&listener->socket, worker->config->uid, worker->config->gid);
        }
    }
    /* Whether the last daemon lent it a socket is not recorded, so assume so. */
    struct member *member;
    DL_FOREACH2 (worker->memberships, member, worker_next)
        member->direct = !member->listener->udp;
    worker->closed = -1;
    worker->may_have_served = true;
    worker->inherited = worker->memberships != NULL;
    if (worker->inherited)
        channel_ping(worker->channel);
}
