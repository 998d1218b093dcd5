#include "daemon/io/watch/notifier.h"

#include "src/base/alloc.h"

#include <errno.h>
#include <stdalign.h>
#include <stdlib.h>
#include <sys/inotify.h>
#include <unistd.h>
#include <uthash.h>
#include <utlist.h>

#define READ_SIZE 8192

struct notifier_inode {
    int descriptor;
    struct listener *listeners;
    UT_hash_handle hh;
};

static struct {
    int fd;
    uv_poll_t *poll; /* NULL while closed */
    struct notifier_inode *inodes;
    struct timespec last_emptied;
} notifier;

static void deliver(const struct notifier_inode *inode, uint32_t mask, const char *name)
{
    struct listener *listener;
    DL_FOREACH (inode->listeners, listener)
        listener->on_event(listener, mask, name);
}

static struct notifier_inode *find_inode(int descriptor)
{
    struct notifier_inode *inode;
    HASH_FIND_INT(notifier.inodes, &descriptor, inode);
    return inode;
}

static void dispatch(const struct inotify_event *event)
{
    const struct notifier_inode *inode = find_inode(event->wd);
    if (inode)
        deliver(inode, event->mask, event->len ? event->name : "");
    if (event->mask & IN_Q_OVERFLOW)
        for (inode = notifier.inodes; inode; inode = inode->hh.next)
            deliver(inode, IN_Q_OVERFLOW, "");
}

static void on_readable(UNUSED uv_poll_t *poll, UNUSED int status, UNUSED int events)
{
    alignas(struct inotify_event) char bytes[READ_SIZE];
    struct timespec now;
    clock_gettime(CLOCK_REALTIME_COARSE, &now); /* the clock that stamps files */
    ssize_t size = read(notifier.fd, bytes, sizeof bytes);
    for (ssize_t at = 0; at < size;) {
        const struct inotify_event *event = (const void *)(bytes + at);
        dispatch(event);
        at += (ssize_t)(sizeof *event + event->len);
    }
    if (size < READ_SIZE / 2)
        notifier.last_emptied = now;
}

struct timespec notifier_complete_until(void)
{
    return notifier.last_emptied;
}

static bool open_notifier(uv_loop_t *loop)
{
    notifier.fd = inotify_init1(IN_NONBLOCK | IN_CLOEXEC);
    if (notifier.fd < 0)
        return false;
    notifier.poll = xmalloc(sizeof *notifier.poll);
    uv_poll_init(loop, notifier.poll, notifier.fd);
    uv_poll_start(notifier.poll, UV_READABLE, on_readable);
    clock_gettime(CLOCK_REALTIME_COARSE, &notifier.last_emptied);
    return true;
}

static void free_poll(uv_handle_t *poll)
{
    free(poll);
}

static void close_if_unused(void)
{
    if (notifier.inodes)
        return;
    int cause = errno;
    uv_close((uv_handle_t *)notifier.poll, free_poll);
    notifier.poll = NULL;
    close(notifier.fd);
    errno = cause;
}

struct notifier_inode *notifier_watch(uv_loop_t *loop, const char *path, uint32_t mask)
{
    if (!notifier.poll && !open_notifier(loop))
        return NULL;
    int descriptor = inotify_add_watch(notifier.fd, path, mask | IN_MASK_ADD | IN_EXCL_UNLINK);
    if (descriptor < 0) {
        close_if_unused();
        return NULL;
    }
    struct notifier_inode *inode = find_inode(descriptor);
    if (!inode) {
        inode = xcalloc(1, sizeof *inode);
        inode->descriptor = descriptor;
        HASH_ADD_INT(notifier.inodes, descriptor, inode);
    }
    return inode;
}

struct listener *notifier_listeners(const struct notifier_inode *inode)
{
    return inode->listeners;
}

void notifier_attach(struct notifier_inode *inode, struct listener *listener)
{
    listener->inode = inode;
    DL_APPEND(inode->listeners, listener);
}

void notifier_detach(struct listener *listener)
{
    struct notifier_inode *inode = listener->inode;
    DL_DELETE(inode->listeners, listener);
    if (inode->listeners)
        return;
    inotify_rm_watch(notifier.fd, inode->descriptor);
    HASH_DEL(notifier.inodes, inode);
    free(inode);
    close_if_unused();
}
