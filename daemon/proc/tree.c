#include "daemon/proc/tree.h"

#include "daemon/keeper/keeper.h"
#include "daemon/proc/cgroup.h"
#include "daemon/proc/procfs.h"
#include "src/base/alloc.h"
#include "src/os/file.h"

#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

#define CENSUS_TRIES 8

struct candidate {
    pid_t pid;
    pid_t session;
    uint64_t mark;
};

struct census {
    bool taken;
    struct candidate *candidates;
    size_t count;
};

struct members {
    struct process_stat *items;
    size_t count;
};

static struct census orphans, everyone;

void tree_forget_orphans(void)
{
    orphans.taken = everyone.taken = false;
}

static void identify(struct census *census, const struct intlist *pids)
{
    census->taken = true;
    census->count = pids->count;
    census->candidates = xreallocarray(census->candidates, pids->count, sizeof(struct candidate));
    for (size_t i = 0; i < pids->count; i++) {
        pid_t pid = pids->items[i];
        census->candidates[i] = (struct candidate){pid, getsid(pid), mark_of(pid)};
    }
}

static struct intlist keeper_children(void)
{
    struct intlist pids = {0};
    procfs_add_children(&(struct process_stat){.pid = keeper_pid(), .threads = 1}, &pids);
    return pids;
}

/* An orphan can fork and exit while we look, so look until the list holds still. */
static void count_orphans(void)
{
    for (int tries = 0; tries < CENSUS_TRIES; tries++) {
        AUTO_INTLIST struct intlist before = keeper_children();
        identify(&orphans, &before);
        if (before.count <= 1)
            return;
        AUTO_INTLIST struct intlist after = keeper_children();
        if (before.count == after.count &&
            memcmp(before.items, after.items, before.count * sizeof *before.items) == 0)
            return;
    }
}

static void count_everyone(void)
{
    AUTO_INTLIST struct intlist pids = {0};
    procfs_list_numbers("/proc", &pids);
    identify(&everyone, &pids);
}

static bool has_strayed(const struct tree *tree)
{
    return tree->keeper != keeper_pid();
}

static void add_roots(const struct tree *tree, struct intlist *pids)
{
    struct census *census = has_strayed(tree) ? &everyone : &orphans;
    if (!census->taken)
        (has_strayed(tree) ? count_everyone : count_orphans)();
    for (size_t i = 0; i < census->count; i++) {
        const struct candidate *other = &census->candidates[i];
        bool same_session = other->session == tree->pid && !other->mark && !has_strayed(tree);
        if (other->mark == tree->mark || same_session)
            intlist_add(pids, other->pid);
    }
    cgroup_add_members(tree->mark, pids);
    if (tree_main_is_there(tree))
        intlist_add(pids, tree->pid);
}

/* A process whose first thread has ended looks like a zombie too. */
static bool is_dead(const struct process_stat *stat)
{
    return (stat->state == 'Z' || stat->state == 'X') && stat->threads <= 1;
}

static struct members find_members(const struct tree *tree)
{
    AUTO_INTLIST struct intlist roots = {0}, pids = {0};
    add_roots(tree, &roots);
    intlist_sort(&roots);
    for (size_t i = 0; i < roots.count; i++)
        intlist_add(&pids, roots.items[i]);

    struct members members = {0};
    for (size_t i = 0, capacity = 0; i < pids.count; i++) {
        struct process_stat stat;
        bool seen = i >= roots.count && intlist_contains(&roots, pids.items[i]);
        if (seen || !procfs_stat(pids.items[i], &stat) || is_dead(&stat))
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

struct tree_usage tree_usage(const struct tree *tree)
{
    struct tree_usage usage = {0};
    struct members members = find_members(tree);
    for (size_t i = 0; i < members.count; i++) {
        usage.cpu_ms += members.items[i].cpu_ms;
        usage.resident_bytes += members.items[i].resident_bytes;
        usage.running |= members.items[i].state == 'R';
    }
    free(members.items);
    return usage;
}

bool tree_is_gone(const struct tree *tree)
{
    /* A dead orphan counts until the keeper reaps it: it may have left a child that we missed. */
    AUTO_INTLIST struct intlist pids = {0};
    (has_strayed(tree) ? tree_add_pids : add_roots)(tree, &pids);
    return pids.count == 0;
}

void tree_signal(const struct tree *tree, int signal)
{
    if (signal == SIGKILL)
        cgroup_kill(tree->mark);
    struct members members = find_members(tree);
    bool group_signalled = false;
    for (size_t i = 0; i < members.count; i++) {
        const struct process_stat *member = &members.items[i];
        /* Signalling the group also reaches a child that is being forked just now. */
        if (member->group != tree->pid)
            kill(member->pid, signal);
        else if (!group_signalled)
            group_signalled = kill(-tree->pid, signal) == 0;
        if (signal <= 64 && member->ignored_signals >> (signal - 1) & 1)
            kill(member->pid, SIGTERM);
        if (member->state == 'T')
            kill(member->pid, SIGCONT);
    }
    free(members.items);
}

bool tree_signal_main(const struct tree *tree, int signal)
{
    return tree_main_is_there(tree) && kill(tree->pid, signal) == 0;
}

size_t tree_signal_marked(uint32_t token, enum mark_kind kind, int signal)
{
    count_everyone();
    size_t found = 0;
    for (size_t i = 0; i < everyone.count; i++) {
        const struct candidate *other = &everyone.candidates[i];
        if (!mark_matches(other->mark, token, kind))
            continue;
        /* The pidfd pins the process, so the mark read after it is that process's own. */
        AUTO_CLOSE int pidfd = (int)syscall(SYS_pidfd_open, other->pid, 0);
        struct process_stat stat;
        if (pidfd >= 0 && mark_of(other->pid) == other->mark && procfs_stat(other->pid, &stat) &&
            !is_dead(&stat))
            found += syscall(SYS_pidfd_send_signal, pidfd, signal, NULL, 0) == 0;
    }
    return found;
}
