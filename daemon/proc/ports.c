#include "daemon/proc/ports.h"

#include "daemon/proc/orphans.h"
#include "daemon/proc/procfs.h"
#include "src/os/clock.h"
#include "src/os/file.h"

#include <arpa/inet.h>
#include <errno.h>
#include <linux/inet_diag.h>
#include <linux/netlink.h>
#include <linux/rtnetlink.h>
#include <linux/sock_diag.h>
#include <linux/unix_diag.h>
#include <netinet/tcp.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>
#include <uthash.h>

/* Unconnected UDP sockets from here up are clients, such as resolvers, on Linux's default range. */
#define FIRST_EPHEMERAL_PORT 32768

/* With many sockets, one answer of the kernel serves for about ten times what it took. */
#define FEW_SOCKETS 200
#define REUSE_US_PER_SOCKET 10

struct listening {
    int inode;
    int protocol; /* 0 for a Unix socket */
    int port;
    char *label;
    bool present;
    UT_hash_handle hh;
};

static struct listening *sockets;
static unsigned epoch = 1; /* grows with each new socket */
static int64_t epoch_began_at, refreshed_at;

char *ports_label(int family, const void *address, int port, bool udp)
{
    char host[INET6_ADDRSTRLEN];
    const char *suffix = udp ? "/udp" : "";
    inet_ntop(family, address, host, sizeof host);
    if (strcmp(host, "::") == 0 || strcmp(host, "0.0.0.0") == 0)
        return xasprintf("%d%s", port, suffix);
    return xasprintf(family == AF_INET6 ? "[%s]:%d%s" : "%s:%d%s", host, port, suffix);
}

static struct listening *find(int inode)
{
    struct listening *socket;
    HASH_FIND_INT(sockets, &inode, socket);
    return socket;
}

/* Returns the entry if it is new. */
static struct listening *note(int inode)
{
    struct listening *socket = find(inode);
    if (socket) {
        socket->present = true;
        return NULL;
    }
    socket = xcalloc(1, sizeof *socket);
    socket->inode = inode;
    socket->present = true;
    HASH_ADD_INT(sockets, inode, socket);
    epoch++;
    return socket;
}

static void note_inet(const struct nlmsghdr *header, int protocol)
{
    const struct inet_diag_msg *message = NLMSG_DATA(header);
    int port = ntohs(message->id.idiag_sport);
    bool udp = protocol == IPPROTO_UDP;
    if ((udp && port >= FIRST_EPHEMERAL_PORT) ||
        (geteuid() != 0 && message->idiag_uid != geteuid()))
        return;
    struct listening *socket = note((int)message->idiag_inode);
    if (!socket)
        return;
    socket->protocol = protocol;
    socket->port = port;
    socket->label = ports_label(message->idiag_family, message->id.idiag_src, port, udp);
}

static void note_unix(const struct nlmsghdr *header)
{
    const struct unix_diag_msg *message = NLMSG_DATA(header);
    const struct rtattr *name = (const struct rtattr *)(message + 1);
    if (header->nlmsg_len < NLMSG_LENGTH(sizeof *message + sizeof *name) ||
        name->rta_type != UNIX_DIAG_NAME || *(const char *)RTA_DATA(name) == '\0')
        return;
    struct listening *socket = note((int)message->udiag_ino);
    if (socket)
        socket->label = xstrndup(RTA_DATA(name), RTA_PAYLOAD(name));
}

static void dump(int netlink, int family, int protocol)
{
    uint32_t states = 1U << (protocol == IPPROTO_UDP ? TCP_CLOSE : TCP_LISTEN);
    struct {
        struct nlmsghdr header;
        union {
            struct inet_diag_req_v2 inet;
            struct unix_diag_req local;
        };
    } request = {
        .header = {sizeof request, SOCK_DIAG_BY_FAMILY, NLM_F_REQUEST | NLM_F_DUMP, 0, 0},
        .inet = {.sdiag_family = family, .sdiag_protocol = protocol, .idiag_states = states},
    };
    if (family == AF_UNIX)
        request.local.udiag_show = UDIAG_SHOW_NAME;
    if (send(netlink, &request, sizeof request, 0) < 0)
        return;

    _Alignas(struct nlmsghdr) char reply[8192];
    for (ssize_t size; (size = recv(netlink, reply, sizeof reply, 0)) > 0;) {
        const struct nlmsghdr *header = (const struct nlmsghdr *)reply;
        for (; NLMSG_OK(header, size); header = NLMSG_NEXT(header, size)) {
            if (header->nlmsg_type != SOCK_DIAG_BY_FAMILY)
                return;
            if (family == AF_UNIX)
                note_unix(header);
            else
                note_inet(header, protocol);
        }
    }
}

void ports_refresh(void)
{
    int64_t known = HASH_COUNT(sockets);
    if (known > FEW_SOCKETS && clock_steady_us() - refreshed_at < known * REUSE_US_PER_SOCKET)
        return;
    unsigned earlier_epoch = epoch;
    AUTO_CLOSE int netlink = socket(AF_NETLINK, SOCK_DGRAM | SOCK_CLOEXEC, NETLINK_SOCK_DIAG);
    if (netlink < 0)
        return;
    dump(netlink, AF_INET, IPPROTO_TCP);
    dump(netlink, AF_INET6, IPPROTO_TCP);
    dump(netlink, AF_INET, IPPROTO_UDP);
    dump(netlink, AF_INET6, IPPROTO_UDP);
    dump(netlink, AF_UNIX, 0);
    refreshed_at = clock_steady_us();
    if (epoch != earlier_epoch)
        epoch_began_at = refreshed_at;

    struct listening *socket, *next;
    HASH_ITER (hh, sockets, socket, next) {
        if (socket->present) {
            socket->present = false;
            continue;
        }
        HASH_DEL(sockets, socket);
        free(socket->label);
        free(socket);
    }
}

void ports_begin(struct ports *ports)
{
    ports->scanned_epoch = epoch;
}

void ports_scan(struct ports *ports, const struct tree *tree)
{
    if (ports->scanned_epoch == epoch)
        return;
    AUTO_INTLIST struct intlist pids = {0}, open_sockets = {0};
    tree_add_pids(tree, &pids);
    /* Otherwise the newest socket may be that of an orphan that is not known yet. */
    if (orphans_scanned_at(tree) >= epoch_began_at)
        ports->scanned_epoch = epoch;
    for (size_t i = 0; i < pids.count; i++)
        procfs_add_sockets(pids.items[i], &open_sockets);
    intlist_sort(&open_sockets);
    ports->inodes.count = 0;
    for (size_t i = 0; i < open_sockets.count; i++)
        if (find(open_sockets.items[i]))
            intlist_add(&ports->inodes, open_sockets.items[i]);
}

void ports_expire(struct ports *ports)
{
    ports->scanned_epoch = 0;
}

void ports_free(struct ports *ports)
{
    intlist_free(&ports->inodes);
}

void ports_add_labels(const struct ports *ports, struct strlist *labels)
{
    for (size_t i = 0; i < ports->inodes.count; i++) {
        const struct listening *socket = find(ports->inodes.items[i]);
        if (socket && !strlist_contains(labels, socket->label))
            strlist_add(labels, socket->label);
    }
}

bool ports_include(const struct ports *ports, int port)
{
    for (size_t i = 0; i < ports->inodes.count; i++) {
        const struct listening *socket = find(ports->inodes.items[i]);
        if (socket &&
            (port ? socket->protocol == IPPROTO_TCP && socket->port == port : socket->port))
            return true;
    }
    return false;
}

bool ports_may_hide(const struct tree *tree, int port)
{
    const struct listening *socket = sockets;
    while (socket && (socket->protocol != IPPROTO_TCP || socket->port != port))
        socket = socket->hh.next;
    AUTO_INTLIST struct intlist pids = {0};
    if (socket)
        tree_add_pids(tree, &pids);
    for (size_t i = 0; i < pids.count; i++) {
        AUTO_FREE char *descriptors = xasprintf("/proc/%d/fd", pids.items[i]);
        if (access(descriptors, R_OK) < 0 && errno == EACCES)
            return true;
    }
    return false;
}

int ports_first_tcp(const struct ports *ports)
{
    int first = 0;
    for (size_t i = 0; i < ports->inodes.count; i++) {
        const struct listening *socket = find(ports->inodes.items[i]);
        if (socket && socket->protocol == IPPROTO_TCP && (first == 0 || socket->port < first))
            first = socket->port;
    }
    return first;
}
