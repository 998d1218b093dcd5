#include "daemon/supervise/monitor/app_notify.h"

#include "daemon/keeper/descriptors.h"
#include "daemon/supervise/reconcile/transition.h"

#include <stdio.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <unistd.h>

static char address[16];
static struct poller *poller;

/* Anyone can send to an abstract socket, so only the sender's identity counts. */
static struct instance *find_sender(const struct ucred *sender)
{
    struct instance *instance = instance_by_pid(getsid(sender->pid));
    uint64_t mark = mark_of(sender->pid);
    if (instance || !mark || sender->uid != geteuid())
        return instance;
    FOR_EACH_APP (app)
        FOR_EACH_INSTANCE (app, other)
            if (other->process && other->process->tree.mark == mark)
                return other;
    return NULL;
}

static void on_readable(UNUSED void *data, UNUSED int events)
{
    char text[4096] = "\n";
    _Alignas(struct cmsghdr) char control[CMSG_SPACE(sizeof(struct ucred))];
    struct iovec bytes = {text + 1, sizeof text - 3};
    struct msghdr message = {.msg_iov = &bytes,
                             .msg_iovlen = 1,
                             .msg_control = control,
                             .msg_controllen = sizeof control};
    ssize_t size = recvmsg(FD_APP_NOTIFY, &message, MSG_PEEK | MSG_DONTWAIT);
    if (size < 0)
        return;
    text[size + 1] = '\n';
    const struct cmsghdr *header = CMSG_FIRSTHDR(&message);
    if (header && header->cmsg_type == SCM_CREDENTIALS && strstr(text, "\nREADY=1\n")) {
        struct ucred sender;
        memcpy(&sender, CMSG_DATA(header), sizeof sender);
        struct instance *instance = find_sender(&sender);
        if (instance)
            instance_apply(instance, INPUT_SAID_READY);
        supervisor.hooks->commit();
    }
    recv(FD_APP_NOTIFY, text, 1, MSG_DONTWAIT);
}

void app_notify_resume(void)
{
    struct sockaddr_un bound = {0};
    if (getsockname(FD_APP_NOTIFY, (struct sockaddr *)&bound, &(socklen_t){sizeof bound}) < 0)
        return;
    snprintf(address, sizeof address, "@%.8s", bound.sun_path + 1);
    poller_set(&poller, FD_APP_NOTIFY, UV_READABLE, on_readable, NULL);
}

const char *app_notify_address(void)
{
    if (*address)
        return address;
    int fd = socket(AF_UNIX, SOCK_DGRAM | SOCK_CLOEXEC, 0);
    if (fd < 0)
        return NULL;
    /* With no name given, the kernel picks an abstract one. */
    struct sockaddr unnamed = {.sa_family = AF_UNIX};
    if (setsockopt(fd, SOL_SOCKET, SO_PASSCRED, &(int){1}, sizeof(int)) < 0 ||
        bind(fd, &unnamed, sizeof unnamed.sa_family) < 0) {
        close(fd);
        return NULL;
    }
    descriptors_install(fd, FD_APP_NOTIFY);
    app_notify_resume();
    return address;
}
