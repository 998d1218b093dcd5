/* The daemon's one inotify instance, open while anything is watched, and shared by all apps. */
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <uv.h>

struct notifier_inode;

/* Part of a larger record. Several may listen to one file or folder. */
struct listener {
    /* `name` is "" for the inode itself. It must not attach or detach any listener. */
    void (*on_event)(struct listener *listener, uint32_t mask, const char *name);
    struct notifier_inode *inode;
    struct listener *prev, *next;
};

/* Starts watching for at least these events. NULL leaves the cause in errno. */
struct notifier_inode *notifier_watch(uv_loop_t *loop, const char *path, uint32_t mask);
/* The inode's listeners, linked by `next`. If there are none, attach one at once. */
struct listener *notifier_listeners(const struct notifier_inode *inode);
void notifier_attach(struct notifier_inode *inode, struct listener *listener);
void notifier_detach(struct listener *listener);
/* After IN_Q_OVERFLOW, which every listener gets: no event from before this time was lost. */
struct timespec notifier_complete_until(void);
