/*
 * Each listener has a queue, a socket pair, through which its workers pass idle connections to
 * each other. The daemon only keeps it open and says who may give and take. While no worker takes,
 * it does so itself, and those connections wait like new ones.
 */
#include "daemon/io/cluster/internal.h"
#include "daemon/keeper/descriptors.h"
#include "src/os/descriptor_batch.h"
#include "src/os/file.h"

#include <stdio.h>
#include <sys/socket.h>
#include <unistd.h>
#include <utlist.h>

enum {
    MOVES_ALLOWED = 1 << 0,
    MOVES_TAKES = 1 << 1,
    MOVES_GIVES = 1 << 2,
};

static const char *const end_names[] = {[QUEUE_SEND] = "send", [QUEUE_RECEIVE] = "receive"};

static bool can_take(const struct member *member)
{
    return member->worker->in_rotation && member->worker->agent == AGENT_FULL;
}

static bool send_ends(struct member *member)
{
    struct listener *listener = member->listener;
    int *ends = listener->move_queue;
    if (ends[QUEUE_SEND] < 0) {
        if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0, ends) < 0)
            return false;
        listener->cluster->hooks->changed(member->worker->owner);
    }
    for (int end = 0; end < QUEUE_ENDS; end++) {
        char line[160];
        snprintf(line, sizeof line,
                 "{\"cmd\":\"NODE_HANDLE\",\"type\":\"net.Native\","
                 "\"msg\":{\"cmd\":\"NODE_PM\",\"queue\":%d,\"end\":\"%s\"}}\n",
                 listener->socket.fd, end_names[end]);
        if (!channel_send(member->worker->channel, line, ends[end]))
            return false;
    }
    return true;
}

static void tell(struct member *member, int moves)
{
    if (member->moves == moves || member->worker->agent != AGENT_FULL)
        return;
    if (moves && !member->has_move_queue)
        member->has_move_queue = send_ends(member);
    if (moves && !member->has_move_queue)
        return;
    json_auto_t *message = json_pack("{s:s,s:i,s:b,s:b,s:b}", "cmd", "NODE_PM", "queue",
                                     member->listener->socket.fd, "allowed", moves & MOVES_ALLOWED,
                                     "takes", moves & MOVES_TAKES, "gives", moves & MOVES_GIVES);
    if (channel_send_json(member->worker->channel, message, -1))
        member->moves = moves;
}

static void on_queued(void *data, UNUSED int events)
{
    struct listener *listener = data;
    int fds[DESCRIPTOR_BATCH_MAX];
    int count = descriptor_batch_receive(listener->move_queue[QUEUE_RECEIVE], fds);
    for (int i = 0; i < count; i++)
        balancer_add(listener, fds[i]);
    balancer_dispatch(listener);
}

void move_queue_update(struct listener *listener, bool has_room)
{
    bool allowed = listener->cluster->balance == BALANCE_AUTO;
    int takers = 0;
    struct member *member;
    DL_FOREACH (listener->members, member)
        takers += allowed && can_take(member);
    DL_FOREACH (listener->members, member) {
        bool takes = allowed && can_take(member);
        tell(member, (allowed ? MOVES_ALLOWED : 0) | (takes ? MOVES_TAKES : 0) |
                         (takers > takes ? MOVES_GIVES : 0));
    }
    int queue = listener->move_queue[QUEUE_RECEIVE];
    if (queue >= 0 && takers == 0 && has_room)
        poller_set(&listener->move_poller, queue, UV_READABLE, on_queued, listener);
    else
        poller_cancel(&listener->move_poller);
}

/* The workers' copies stay open, so it is shut and emptied. */
void move_queue_close(struct listener *listener)
{
    poller_cancel(&listener->move_poller);
    int queue = listener->move_queue[QUEUE_RECEIVE], fds[DESCRIPTOR_BATCH_MAX];
    if (queue >= 0)
        shutdown(queue, SHUT_RDWR);
    for (int count; queue >= 0 && (count = descriptor_batch_receive(queue, fds)) >= 0;)
        while (count > 0)
            close(fds[--count]);
    for (int end = 0; end < QUEUE_ENDS; end++)
        fd_close(&listener->move_queue[end]);
}

void move_queue_save(const struct listener *listener, json_t *saved)
{
    for (int end = 0; end < QUEUE_ENDS && listener->move_queue[end] >= 0; end++) {
        int fd = listener->move_queue[end];
        json_put(saved, end_names[end],
                 json_pack("[i,I]", fd, (json_int_t)descriptors_identity(fd)));
    }
}

void move_queue_restore(struct listener *listener, const json_t *saved)
{
    for (int end = 0; end < QUEUE_ENDS; end++) {
        const json_t *pair = json_object_get(saved, end_names[end]);
        if (pair)
            listener->move_queue[end] =
                descriptors_claim((int)json_integer_value(json_array_get(pair, 0)),
                                  json_integer_value(json_array_get(pair, 1)));
    }
}
