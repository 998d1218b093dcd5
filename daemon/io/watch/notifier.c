#include "daemon/io/watch/notifier.h"

#include "daemon/loop/background.h"
#include "src/base/alloc.h"

#include <poll.h>
#include <pthread.h>
#include <stdalign.h>
#include <stdlib.h>
#include <sys/inotify.h>
#include <unistd.h>
#include <uthash.h>
#include <utlist.h>

#define READ_SIZE 8192

struct inode {
    int descriptor;
    struct notifier_subscription *subscriptions; /* none while its watch is being removed */
    UT_hash_handle hh;
};

static struct {
    int holders;
    int fd;
    struct poller *poller;
    int64_t last_emptied;
} notifier;

/* The loop takes this lock too, so it is never held across a call that can block. */
static struct {
    pthread_mutex_t lock;
    struct inode *inodes;
    unsigned removals;
} shared = {.lock = PTHREAD_MUTEX_INITIALIZER};

int64_t change_time_of(struct timespec time)
{
    return (int64_t)((uint64_t)time.tv_sec * 1000000000 + time.tv_nsec);
}

int64_t change_time_now(clockid_t clock)
{
    struct timespec now;
    clock_gettime(clock, &now);
    return change_time_of(now);
}

static struct inode *find_inode(int descriptor)
{
    struct inode *inode;
    HASH_FIND_INT(shared.inodes, &descriptor, inode);
    return inode;
}

static void deliver(const struct inode *inode, uint32_t mask, const char *name)
{
    struct notifier_subscription *subscription;
    DL_FOREACH (inode->subscriptions, subscription)
        subscription->on_event(subscription, mask, name);
}

static void dispatch(const struct inotify_event *event)
{
    pthread_mutex_lock(&shared.lock);
    const struct inode *inode = find_inode(event->wd);
    if (inode)
        deliver(inode, event->mask, event->len ? event->name : "");
    if (event->mask & IN_Q_OVERFLOW)
        for (inode = shared.inodes; inode; inode = inode->hh.next)
            deliver(inode, IN_Q_OVERFLOW, "");
    pthread_mutex_unlock(&shared.lock);
}

int64_t notifier_complete_until(void)
{
    int64_t now = change_time_now(CLOCK_REALTIME_COARSE); /* the clock that stamps files */
    if (poll(&(struct pollfd){.fd = notifier.fd, .events = POLLIN}, 1, 0) == 0)
        notifier.last_emptied = now;
    return notifier.last_emptied;
}

static void on_readable(UNUSED void *data, UNUSED int events)
{
    alignas(struct inotify_event) char bytes[READ_SIZE];
    int64_t now = change_time_now(CLOCK_REALTIME_COARSE);
    ssize_t size = read(notifier.fd, bytes, sizeof bytes);
    for (ssize_t at = 0; at < size;) {
        const struct inotify_event *event = (const void *)(bytes + at);
        dispatch(event);
        at += (ssize_t)(sizeof *event + event->len);
    }
    if (size < READ_SIZE / 2)
        notifier.last_emptied = now;
}

bool notifier_hold(void)
{
    if (notifier.holders == 0) {
        notifier.fd = inotify_init1(IN_NONBLOCK | IN_CLOEXEC);
        if (notifier.fd < 0)
            return false;
        notifier.last_emptied = change_time_now(CLOCK_REALTIME_COARSE);
        poller_set(&notifier.poller, notifier.fd, UV_READABLE, on_readable, NULL);
    }
    notifier.holders++;
    return true;
}

/* This waits for the kernel to let go of every watch. */
static void close_instance(void *fd)
{
    close(*(int *)fd);
}

void notifier_drop(void)
{
    if (--notifier.holders > 0)
        return;
    poller_cancel(&notifier.poller);
    int *fd = xmalloc(sizeof *fd);
    *fd = notifier.fd;
    background_run(NULL, close_instance, free, fd);
}

static unsigned count_removals(void)
{
    pthread_mutex_lock(&shared.lock);
    unsigned removals = shared.removals;
    pthread_mutex_unlock(&shared.lock);
    return removals;
}

/* Fails while another thread is removing the watch. */
static bool attach(struct notifier_subscription *subscription)
{
    pthread_mutex_lock(&shared.lock);
    struct inode *inode = find_inode(subscription->descriptor);
    bool is_usable = !inode || inode->subscriptions;
    if (!inode) {
        inode = xcalloc(1, sizeof *inode);
        inode->descriptor = subscription->descriptor;
        HASH_ADD_INT(shared.inodes, descriptor, inode);
    }
    if (is_usable)
        DL_APPEND(inode->subscriptions, subscription);
    pthread_mutex_unlock(&shared.lock);
    return is_usable;
}

bool notifier_subscribe(struct notifier_subscription *subscription, const char *path, uint32_t mask)
{
    mask |= IN_MASK_ADD | IN_EXCL_UNLINK;
    for (;;) {
        unsigned removals = count_removals();
        subscription->descriptor = inotify_add_watch(notifier.fd, path, mask);
        if (subscription->descriptor < 0)
            return false;
        if (!attach(subscription)) {
            poll(NULL, 0, 1);
            continue;
        }
        /* The kernel may have given us a watch that another thread has removed since. */
        if (removals == count_removals() ||
            inotify_add_watch(notifier.fd, path, mask) == subscription->descriptor)
            return true;
        notifier_unsubscribe(subscription);
    }
}

void notifier_unsubscribe(struct notifier_subscription *subscription)
{
    pthread_mutex_lock(&shared.lock);
    struct inode *inode = find_inode(subscription->descriptor);
    DL_DELETE(inode->subscriptions, subscription);
    bool was_last = !inode->subscriptions;
    pthread_mutex_unlock(&shared.lock);
    if (!was_last)
        return;
    inotify_rm_watch(notifier.fd, inode->descriptor);
    pthread_mutex_lock(&shared.lock);
    HASH_DEL(shared.inodes, inode);
    shared.removals++;
    pthread_mutex_unlock(&shared.lock);
    free(inode);
}
