#include "daemon/control/server.h"

#include "daemon/control/client.h"
#include "daemon/control/home_repair.h"
#include "daemon/keeper/descriptors.h"
#include "daemon/loop/loop.h"
#include "src/os/clock.h"
#include "src/os/file.h"
#include "src/proto/protocol.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/socket.h>
#include <unistd.h>

#define ACCEPTS_PER_TURN 32
#define ACCEPT_PAUSE_MS 50
/* The first clients wait this long at most for the group's lookup and the home's disk. */
#define SET_UP_PATIENCE_MS 250

static struct {
    int listener; /* FD_CONTROL; during a repair a copy of it, or -1 */
    gid_t group;
    bool group_pending;
    struct poller *incoming;
    struct timer *pause;
} server = {.listener = FD_CONTROL, .group = NO_GROUP};

static bool is_in_group(int fd, const struct ucred *peer)
{
    socklen_t size = 0;
    getsockopt(fd, SOL_SOCKET, SO_PEERGROUPS, NULL, &size);
    AUTO_FREE gid_t *groups = xmalloc(size);
    bool known = getsockopt(fd, SOL_SOCKET, SO_PEERGROUPS, groups, &size) == 0;
    for (size_t i = 0; known && i < size / sizeof *groups; i++)
        if (groups[i] == server.group)
            return true;
    return peer->gid == server.group;
}

static bool is_welcome(int fd)
{
    struct ucred peer;
    return getsockopt(fd, SOL_SOCKET, SO_PEERCRED, &peer, &(socklen_t){sizeof peer}) == 0 &&
           (peer.uid == geteuid() || peer.uid == 0 ||
            (server.group != NO_GROUP && is_in_group(fd, &peer)));
}

static void accept_clients(void *data);

static void on_incoming(UNUSED void *data, UNUSED int events)
{
    for (int count = 0; count < ACCEPTS_PER_TURN; count++) {
        int fd = accept4(server.listener, NULL, NULL, SOCK_CLOEXEC | SOCK_NONBLOCK);
        if (fd < 0 && errno != EAGAIN && errno != ECONNABORTED) {
            poller_cancel(&server.incoming);
            timer_set(&server.pause, clock_steady_ms() + ACCEPT_PAUSE_MS, accept_clients, NULL);
        }
        if (fd < 0)
            return;
        if (is_welcome(fd))
            client_welcome(fd);
        else if (server.group_pending)
            client_refuse(fd, RPC_BUSY, "the daemon is still looking up its socket_group");
        else
            client_refuse(fd, RPC_DENIED, "this daemon belongs to another user");
    }
}

static void accept_clients(UNUSED void *data)
{
    timer_cancel(&server.pause);
    if (server.listener >= 0)
        poller_set(&server.incoming, server.listener, UV_READABLE, on_incoming, NULL);
}

static void on_ready(gid_t group)
{
    server.group = group;
    server.group_pending = false;
    accept_clients(NULL);
}

static void listen_on_copy(void)
{
    poller_cancel(&server.incoming);
    server.listener = fcntl(FD_CONTROL, F_DUPFD_CLOEXEC, FD_FIRST_FREE);
    accept_clients(NULL);
}

static void listen_on_control(void)
{
    on_incoming(NULL, 0);
    poller_cancel(&server.incoming);
    fd_close(&server.listener);
    server.listener = FD_CONTROL;
    accept_clients(NULL);
}

void server_start(const char *group)
{
    static const struct home_repair_hooks hooks = {on_ready, listen_on_copy, listen_on_control};
    server.group_pending = group != NULL;
    timer_set(&server.pause, clock_steady_ms() + SET_UP_PATIENCE_MS, accept_clients, NULL);
    home_repair_start(group, &hooks);
}
