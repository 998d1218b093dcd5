#include "daemon/proc/tree.h"

#include "daemon/keeper/keeper.h"
#include "daemon/loop/loop.h"
#include "daemon/proc/cgroup.h"
#include "daemon/proc/orphans.h"
#include "src/base/alloc.h"
#include "src/os/clock.h"
#include "src/os/file.h"

#include <signal.h>
#include <stdlib.h>
#include <sys/syscall.h>
#include <unistd.h>
#include <utlist.h>

#define PRESENCE_TRIES 3
#define KILL_AGAIN_MS 10

struct members {
    struct process_stat *items;
    size_t count;
};

/* A tree that was killed when its latest orphans could not be looked up. */
struct pending_kill {
    struct tree tree;
    struct pending_kill *next;
};

static struct pending_kill *pending_kills;
static struct timer *kill_timer;

/* Every process of the tree is one of these, or descends from one. */
static void add_origins(const struct tree *tree, struct intlist *pids)
{
    orphans_add(tree, pids);
    cgroup_add_members(tree->mark, pids);
    if (tree_main_is_there(tree))
        intlist_add(pids, tree->pid);
}

static struct members find_members(const struct tree *tree)
{
    AUTO_INTLIST struct intlist origins = {0}, pids = {0};
    add_origins(tree, &origins);
    intlist_sort(&origins);
    for (size_t i = 0; i < origins.count; i++)
        intlist_add(&pids, origins.items[i]);

    struct members members = {0};
    for (size_t i = 0, capacity = 0; i < pids.count; i++) {
        struct process_stat stat;
        bool seen = i >= origins.count && intlist_contains(&origins, pids.items[i]);
        if (seen || !procfs_stat(pids.items[i], &stat) || procfs_is_dead(&stat))
            continue;
        if (members.count == capacity) {
            capacity = capacity * 2 + 1;
            members.items = xreallocarray(members.items, capacity, sizeof stat);
        }
        members.items[members.count++] = stat;
        procfs_add_children(&stat, &pids);
    }
    return members;
}

bool tree_main_is_there(const struct tree *tree)
{
    if (!tree->main_alive || tree->pid <= 0)
        return false;
    struct process_stat stat;
    return mark_of(tree->pid) == tree->mark ||
           (procfs_stat(tree->pid, &stat) && stat.session == tree->pid &&
            (stat.parent == getpid() || stat.parent == keeper_pid()));
}

void tree_add_pids(const struct tree *tree, struct intlist *pids)
{
    struct members members = find_members(tree);
    for (size_t i = 0; i < members.count; i++)
        intlist_add(pids, members.items[i].pid);
    free(members.items);
}

struct process_stat *tree_processes(const struct tree *tree, size_t *count)
{
    struct members members = find_members(tree);
    *count = members.count;
    return members.items;
}

void tree_add_roots(const struct tree *tree, struct intlist *pids)
{
    struct members members = find_members(tree);
    AUTO_INTLIST struct intlist all = {0};
    for (size_t i = 0; i < members.count; i++)
        intlist_add(&all, members.items[i].pid);
    intlist_sort(&all);
    for (size_t i = 0; i < members.count; i++)
        if (!intlist_contains(&all, members.items[i].parent))
            intlist_add(pids, members.items[i].pid);
    free(members.items);
}

enum tree_presence tree_presence(const struct tree *tree)
{
    for (int tries = 0; tries < PRESENCE_TRIES; tries++) {
        if (!orphans_update(tree))
            return TREE_UNKNOWN;
        AUTO_INTLIST struct intlist pids = {0};
        add_origins(tree, &pids);
        if (pids.count == 0)
            return TREE_GONE;
        for (size_t i = 0; i < pids.count; i++) {
            struct process_stat stat;
            if (procfs_stat(pids.items[i], &stat) ? !procfs_is_dead(&stat)
                                                  : getsid(pids.items[i]) >= 0)
                return TREE_ALIVE;
            /* It may have left a child. */
            orphans_invalidate(pids.items[i]);
        }
    }
    /* It forks and exits faster than we look. */
    return TREE_ALIVE;
}

static void help_signal_along(const struct process_stat *process, int signal)
{
    if (procfs_has_signal(process->ignored_signals, signal))
        kill(process->pid, SIGTERM);
    if (process->state == 'T')
        kill(process->pid, SIGCONT);
}

void tree_signal_process(const struct process_stat *process, int signal)
{
    kill(process->pid, signal);
    help_signal_along(process, signal);
}

static void signal_members(const struct tree *tree, int signal)
{
    struct members members = find_members(tree);
    bool group_signalled = false;
    for (size_t i = 0; i < members.count; i++) {
        const struct process_stat *member = &members.items[i];
        /* Signalling the group also reaches a child that is being forked just now. */
        if (member->group != tree->pid)
            kill(member->pid, signal);
        else if (!group_signalled)
            group_signalled = kill(-tree->pid, signal) == 0;
        help_signal_along(member, signal);
    }
    free(members.items);
}

static void kill_pending(UNUSED void *data)
{
    while (pending_kills && orphans_update(&pending_kills->tree)) {
        AUTO_FREE struct pending_kill *first = pending_kills;
        pending_kills = first->next;
        signal_members(&first->tree, SIGKILL);
    }
    if (pending_kills)
        timer_set(&kill_timer, clock_steady_ms() + KILL_AGAIN_MS, kill_pending, NULL);
}

static void kill_tree(const struct tree *tree)
{
    cgroup_kill(tree->mark);
    orphans_invalidate(tree->pid);
    bool complete = orphans_update(tree);
    signal_members(tree, SIGKILL);
    if (complete)
        return;
    struct pending_kill *pending = xmalloc(sizeof *pending);
    pending->tree = *tree;
    LL_PREPEND(pending_kills, pending);
    if (!kill_timer)
        timer_set(&kill_timer, clock_steady_ms() + KILL_AGAIN_MS, kill_pending, NULL);
}

void tree_signal(const struct tree *tree, int signal)
{
    if (signal == SIGKILL)
        kill_tree(tree);
    else
        signal_members(tree, signal);
}

bool tree_signal_main(const struct tree *tree, int signal)
{
    return tree_main_is_there(tree) && kill(tree->pid, signal) == 0;
}

size_t tree_signal_marked(uint32_t token, enum mark_kind kind, int signal)
{
    AUTO_INTLIST struct intlist pids = {0};
    procfs_list_numbers("/proc", &pids);
    size_t found = 0;
    for (size_t i = 0; i < pids.count; i++) {
        pid_t pid = pids.items[i];
        uint64_t mark = mark_of(pid);
        if (!mark_matches(mark, token, kind))
            continue;
        /* The pidfd pins the process, so the mark read after it is that process's own. */
        AUTO_CLOSE int pidfd = (int)syscall(SYS_pidfd_open, pid, 0);
        struct process_stat stat;
        if (pidfd >= 0 && mark_of(pid) == mark && procfs_stat(pid, &stat) && !procfs_is_dead(&stat))
            found += syscall(SYS_pidfd_send_signal, pidfd, signal, NULL, 0) == 0;
    }
    return found;
}
