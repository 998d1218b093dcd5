#include "daemon/control/server.h"

#include "daemon/control/client.h"
#include "daemon/io/log/daemon_log.h"
#include "daemon/io/log/log.h"
#include "daemon/keeper/descriptors.h"
#include "daemon/keeper/home_lock.h"
#include "daemon/loop/loop.h"
#include "daemon/storage/list/list_file.h"
#include "daemon/storage/list/store.h"
#include "src/base/text.h"
#include "src/os/clock.h"
#include "src/os/home.h"
#include "src/proto/protocol.h"

#include <errno.h>
#include <grp.h>
#include <sys/inotify.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <unistd.h>

#define ACCEPTS_PER_TURN 32
#define ACCEPT_PAUSE_MS 50
/* Long enough for an `rm -r` to finish. */
#define REPAIR_DELAY_MS 100
#define REPAIR_RETRY_MS 5000
#define NO_GROUP ((gid_t)-1)

static struct {
    gid_t group;
    struct poller *incoming, *home_events;
    struct timer *pause, *repair;
} server = {.group = NO_GROUP};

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
        int fd = accept4(FD_CONTROL, NULL, NULL, SOCK_CLOEXEC | SOCK_NONBLOCK);
        if (fd < 0 && errno != EAGAIN && errno != ECONNABORTED) {
            poller_cancel(&server.incoming);
            timer_set(&server.pause, clock_steady_ms() + ACCEPT_PAUSE_MS, accept_clients, NULL);
        }
        if (fd < 0)
            return;
        if (is_welcome(fd))
            client_welcome(fd);
        else
            client_refuse(fd, RPC_DENIED, "this daemon belongs to another user");
    }
}

static void accept_clients(UNUSED void *data)
{
    poller_set(&server.incoming, FD_CONTROL, UV_READABLE, on_incoming, NULL);
}

static void open_to_group(void)
{
    AUTO_FREE char *socket_path = home_path(PROTOCOL_SOCKET_NAME);
    if (server.group == NO_GROUP)
        return;
    if (chown(home_folder(), -1, server.group) < 0 || chmod(home_folder(), 0710) < 0 ||
        chown(socket_path, -1, server.group) < 0 || chmod(socket_path, 0660) < 0)
        daemon_log("socket_group: cannot open %s to the group: %s", socket_path, strerror(errno));
}

static int watch_home(void)
{
    return inotify_add_watch(FD_HOME_WATCH, home_folder(),
                             IN_DELETE | IN_MOVED_FROM | IN_MOVE_SELF);
}

/* Without its socket the daemon could not be reached, and a second one would be started. */
static void repair_home(UNUSED void *data)
{
    struct error error;
    on_incoming(NULL, 0);
    poller_cancel(&server.incoming);
    bool repaired = home_lock_repair(&error);
    accept_clients(NULL);
    if (!repaired) {
        daemon_log("cannot put the home back: %s", error.text);
        timer_set(&server.repair, clock_steady_ms() + REPAIR_RETRY_MS, repair_home, NULL);
        return;
    }
    open_to_group();
    watch_home();
    log_reopen_all();
    store_invalidate();
    daemon_log("put back what had been removed from %s", home_folder());
}

static void on_home_event(UNUSED void *data, UNUSED int events)
{
    _Alignas(struct inotify_event) char bytes[4096];
    ssize_t size = read(FD_HOME_WATCH, bytes, sizeof bytes);
    for (const char *at = bytes; at < bytes + size;) {
        const struct inotify_event *event = (const struct inotify_event *)at;
        const char *name = event->len > 0 ? event->name : NULL;
        if (server.repair || event->mask & (IN_MOVE_SELF | IN_Q_OVERFLOW) ||
            text_equal(name, PROTOCOL_SOCKET_NAME) || text_equal(name, HOME_LOCK_NAME) ||
            text_equal(name, LIST_FILE_NAME))
            timer_set(&server.repair, clock_steady_ms() + REPAIR_DELAY_MS, repair_home, NULL);
        at += sizeof *event + event->len;
    }
}

void server_start(const char *group)
{
    const struct group *entry = group ? getgrnam(group) : NULL;
    if (entry)
        server.group = entry->gr_gid;
    else if (group)
        daemon_log("socket_group: there is no group '%s'", group);
    accept_clients(NULL);
    if (!home_lock_held())
        return;
    open_to_group();
    /* The last daemon's is kept: closing one waits for the kernel. */
    if (watch_home() >= 0 ||
        (descriptors_install(inotify_init1(IN_CLOEXEC | IN_NONBLOCK), FD_HOME_WATCH) &&
         watch_home() >= 0))
        poller_set(&server.home_events, FD_HOME_WATCH, UV_READABLE, on_home_event, NULL);
}
