/* The daemon's one inotify instance, open while anything is watched, and shared by all apps. */
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <time.h>

/* Part of a larger record. One file or folder may have several. */
struct notifier_subscription {
    /* Called on the loop. `name` is "" for the inode itself. IN_Q_OVERFLOW goes to everyone. */
    void (*on_event)(struct notifier_subscription *subscription, uint32_t mask, const char *name);
    int descriptor; /* the same for all subscriptions to one inode */
    struct notifier_subscription *prev, *next;
};

/* For the loop. Keeps the instance open, for as long as there may be subscriptions. Sets errno. */
bool notifier_hold(void);
void notifier_drop(void);
/* For the loop, between events: every change that was stamped before this has been delivered. */
int64_t notifier_complete_until(void);

/* These two can block, and are for background threads. Failure leaves the cause in errno. */
bool notifier_subscribe(struct notifier_subscription *subscription, const char *path,
                        uint32_t mask);
void notifier_unsubscribe(struct notifier_subscription *subscription);

/* Times of changes are wall times in nanoseconds. */
int64_t change_time_of(struct timespec time);
int64_t change_time_now(clockid_t clock);
