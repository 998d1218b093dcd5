#include "daemon/proc/orphans.h"

#include "daemon/keeper/keeper.h"
#include "daemon/proc/procfs.h"
#include "src/base/alloc.h"
#include "src/os/clock.h"

#include <stdlib.h>
#include <sys/param.h>
#include <time.h>
#include <unistd.h>

#define PASSES_MAX 8
#define INVALIDATED_MAX 4096

/* A scan that costs less is never put off. */
#define NEGLIGIBLE_US 300
/* As multiples of a scan's cost: the least time between two, and the age of a stale one. */
#define PAUSE_FACTOR 8
#define AGE_FACTOR 20
#define AGE_MIN_US 2000

struct orphan {
    uint64_t key; /* its mark or, if it has none, its session */
    pid_t pid;
};

struct index {
    struct orphan *orphans; /* sorted by key */
    size_t count;
    struct intlist invalidated; /* since the scan */
    struct intlist zombies;     /* left out, but not yet reaped */
    int64_t began_at;           /* 0 when there is no scan to go by */
    int64_t ended_at;
    int64_t cost_us;
};

static struct index of_keeper, of_machine;
static bool (*is_main_process)(pid_t pid);

void orphans_skip(bool (*is_main)(pid_t pid))
{
    is_main_process = is_main;
}

void orphans_list_keeper_children(struct intlist *pids)
{
    procfs_add_children(&(struct process_stat){.pid = keeper_pid(), .threads = 1}, pids);
}

static struct index *index_of(const struct tree *tree)
{
    return tree->keeper == keeper_pid() ? &of_keeper : &of_machine;
}

/* False if the process can have no bearing on any tree. */
static bool identify(struct index *index, pid_t pid, const struct intlist *maybe_dead)
{
    struct process_stat stat;
    if (intlist_contains(maybe_dead, pid) && procfs_stat(pid, &stat) && procfs_is_dead(&stat)) {
        intlist_add(&index->zombies, pid);
        return true;
    }
    uint64_t key = mark_of(pid);
    if (!key) {
        pid_t session = getsid(pid);
        if (session < 0 || index == &of_machine)
            return session < 0;
        key = session;
    }
    if ((index->count & (index->count - 1)) == 0)
        index->orphans = xreallocarray(index->orphans, index->count * 2 + 1, sizeof(struct orphan));
    index->orphans[index->count++] = (struct orphan){key, pid};
    return true;
}

/* Indexes those that are not in `seen`, and says whether any mattered. */
static bool scan_once(struct index *index, const struct intlist *maybe_dead, struct intlist *seen,
                      size_t *listed)
{
    AUTO_INTLIST struct intlist pids = {0}, unseen = {0};
    if (index == &of_keeper)
        orphans_list_keeper_children(&pids);
    else
        procfs_list_numbers("/proc", &pids);
    *listed = pids.count;
    pid_t daemon = getpid();
    for (size_t i = 0; i < pids.count; i++) {
        pid_t pid = pids.items[i];
        if (pid != daemon && !(is_main_process && is_main_process(pid)) &&
            !intlist_contains(seen, pid))
            intlist_add(&unseen, pid);
    }
    bool found = false;
    for (size_t i = 0; i < unseen.count; i++) {
        found |= identify(index, unseen.items[i], maybe_dead);
        intlist_add(seen, unseen.items[i]);
    }
    intlist_sort(seen);
    return found;
}

static int compare_keys(const void *left, const void *right)
{
    const struct orphan *a = left, *b = right;
    return (a->key > b->key) - (a->key < b->key);
}

/* Unlike the time on the clock, this leaves out the time for which others had the CPU. */
static int64_t cpu_time_us(void)
{
    struct timespec used;
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &used);
    return (int64_t)used.tv_sec * 1000000 + used.tv_nsec / 1000;
}

/*
 * An orphan can fork and exit while we look, so look until nothing new turns up. The kernel's
 * list can skip an entry while others are being reaped, so look once more if it has changed.
 */
static void scan(struct index *index)
{
    AUTO_INTLIST struct intlist maybe_dead = index->invalidated, seen = {0};
    for (size_t i = 0; i < index->zombies.count; i++)
        intlist_add(&maybe_dead, index->zombies.items[i]);
    intlist_sort(&maybe_dead);
    intlist_free(&index->zombies);
    free(index->orphans);
    *index = (struct index){.began_at = clock_steady_us()};

    int64_t cpu_before = cpu_time_us();
    size_t listed = 1; /* the daemon alone */
    for (int pass = 0, quiet = 0; pass < PASSES_MAX && quiet < 2; pass++) {
        size_t before = listed;
        quiet = scan_once(index, &maybe_dead, &seen, &listed) ? 0 : quiet + 1;
        if (quiet > 0 && listed == before)
            break;
    }
    if (index->count > 1)
        qsort(index->orphans, index->count, sizeof(struct orphan), compare_keys);
    index->cost_us = cpu_time_us() - cpu_before;
    index->ended_at = clock_steady_us();
}

static void add_with_key(const struct index *index, uint64_t key, struct intlist *pids)
{
    size_t low = 0;
    for (size_t high = index->count; low < high;) {
        size_t middle = (low + high) / 2;
        if (index->orphans[middle].key < key)
            low = middle + 1;
        else
            high = middle;
    }
    for (; low < index->count && index->orphans[low].key == key; low++)
        intlist_add(pids, index->orphans[low].pid);
}

static void look_up(const struct index *index, const struct tree *tree, struct intlist *pids)
{
    add_with_key(index, tree->mark, pids);
    if (tree->pid > 0)
        add_with_key(index, tree->pid, pids);
}

/* A process whose parent was not the daemon's or the keeper's is orphaned with no report. */
static bool is_stale(const struct index *index)
{
    return index->began_at == 0 ||
           clock_steady_us() - index->ended_at > MAX(AGE_FACTOR * index->cost_us, AGE_MIN_US);
}

void orphans_add(const struct tree *tree, struct intlist *pids)
{
    struct index *index = index_of(tree);
    if (is_stale(index))
        scan(index);
    look_up(index, tree, pids);
}

int64_t orphans_scanned_at(const struct tree *tree)
{
    return index_of(tree)->began_at;
}

static void invalidate(struct index *index, pid_t pid)
{
    if (index->invalidated.count == INVALIDATED_MAX) {
        intlist_free(&index->invalidated);
        index->began_at = 0;
    }
    if (index->began_at != 0)
        intlist_add(&index->invalidated, pid);
}

void orphans_invalidate(pid_t pid)
{
    invalidate(&of_keeper, pid);
    invalidate(&of_machine, pid);
}

static bool is_invalidated(const struct index *index, const struct tree *tree)
{
    AUTO_INTLIST struct intlist pids = {0};
    look_up(index, tree, &pids);
    intlist_add(&pids, tree->pid);
    for (size_t i = 0; i < pids.count; i++)
        for (size_t j = 0; j < index->invalidated.count; j++)
            if (index->invalidated.items[j] == pids.items[i])
                return true;
    return false;
}

bool orphans_update(const struct tree *tree)
{
    struct index *index = index_of(tree);
    if (!is_stale(index)) {
        if (!is_invalidated(index, tree))
            return true;
        if (index->cost_us > NEGLIGIBLE_US &&
            clock_steady_us() - index->ended_at < PAUSE_FACTOR * index->cost_us)
            return false;
    }
    scan(index);
    return true;
}
