#include "daemon/proc/reaper.h"

#include "daemon/decisions/lifecycle.h"
#include "daemon/keeper/descriptors.h"
#include "daemon/keeper/keeper.h"
#include "daemon/proc/orphans.h"
#include "daemon/proc/procfs.h"
#include "src/os/clock.h"
#include "src/os/file.h"

#include <errno.h>
#include <stdlib.h>
#include <sys/ioctl.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

/* From linux/pidfd.h of Linux 6.15, which the build machine may not have. */
struct pidfd_exit_info {
    uint64_t mask;
    uint32_t unused[13];
    int32_t exit_code;
};
#define PIDFD_ASK_INFO _IOWR(0xFF, 11, struct pidfd_exit_info)
#define PIDFD_HAS_EXIT (1U << 3)

#define EXITS_PER_TURN 256
#define FOLLOW_POLL_MS 500

struct followed {
    pid_t pid;
    int pidfd;
    struct poller *poller;
    struct timer *timer; /* while there is no pidfd to be had */
};

static exit_fn *on_exit_found;
static struct poller *keeper_reports;
static bool collecting;

static void report(pid_t pid, int status, bool own_child)
{
    orphans_invalidate(pid);
    on_exit_found(pid, status, own_child);
}

/* False if there was none. */
static bool collect_child(void)
{
    siginfo_t child = {0};
    if (waitid(P_ALL, 0, &child, WEXITED | WNOHANG | WNOWAIT) < 0 || child.si_pid == 0)
        return false;
    report(child.si_pid, exit_report_status(&child), true);
    waitpid(child.si_pid, NULL, 0);
    return true;
}

static bool collect_children(UNUSED void *data)
{
    while ((collecting = collect_child()))
        if (loop_slice_is_over())
            return false;
    return true;
}

static void on_child_signal(void)
{
    if (!collecting)
        loop_run_sliced(collect_children, NULL);
    collecting = true;
}

static void collect_from_keeper(UNUSED void *data, UNUSED int events)
{
    struct exit_report reports[EXITS_PER_TURN];
    ssize_t size = recv(FD_EXITS_RECEIVE, reports, sizeof reports, MSG_PEEK | MSG_DONTWAIT);
    if (size <= 0)
        return;
    int64_t until = clock_steady_us() + LOOP_SLICE_US;
    size_t done = 0;
    for (; done < size / sizeof *reports && (done == 0 || clock_steady_us() < until); done++)
        report(reports[done].pid, reports[done].status, false);
    recv(FD_EXITS_RECEIVE, reports, done * sizeof *reports, MSG_DONTWAIT);
}

void reaper_init(exit_fn *exited)
{
    on_exit_found = exited;
    loop_on_signal(SIGCHLD, on_child_signal);
    poller_set(&keeper_reports, FD_EXITS_RECEIVE, UV_READABLE, collect_from_keeper, NULL);
}

void reaper_collect(void)
{
    for (char byte; recv(FD_EXITS_RECEIVE, &byte, 1, MSG_PEEK | MSG_DONTWAIT) > 0;)
        collect_from_keeper(NULL, 0);
}

/* /proc has the status until its parent reaps it, and on Linux 6.15 the pidfd has it afterwards. */
static int status_of(const struct followed *followed)
{
    struct process_stat stat;
    struct pidfd_exit_info info = {.mask = PIDFD_HAS_EXIT};
    if (procfs_stat(followed->pid, &stat) && stat.state == 'Z')
        return stat.exit_status;
    bool known = ioctl(followed->pidfd, PIDFD_ASK_INFO, &info) == 0 && info.mask & PIDFD_HAS_EXIT;
    return known ? info.exit_code : EXIT_UNKNOWN;
}

static void on_followed_exit(void *data, UNUSED int events)
{
    AUTO_FREE struct followed *followed = data;
    poller_cancel(&followed->poller);
    int status = status_of(followed);
    /* It may have passed to the keeper since. */
    if (status == EXIT_UNKNOWN)
        reaper_collect();
    report(followed->pid, status, false);
    fd_close(&followed->pidfd);
}

bool reaper_has_exited(pid_t pid, int *status)
{
    struct process_stat stat;
    bool readable = procfs_stat(pid, &stat);
    *status = readable ? stat.exit_status : EXIT_UNKNOWN;
    return readable ? procfs_is_dead(&stat) : kill(pid, 0) < 0 && errno == ESRCH;
}

static void follow(void *data)
{
    struct followed *followed = data;
    int status;
    followed->pidfd = (int)syscall(SYS_pidfd_open, followed->pid, 0);
    if (followed->pidfd >= 0 && descriptors_scarce(followed->pidfd))
        fd_close(&followed->pidfd);
    if (followed->pidfd >= 0)
        poller_set(&followed->poller, followed->pidfd, UV_READABLE, on_followed_exit, followed);
    else if (reaper_has_exited(followed->pid, &status))
        on_followed_exit(followed, 0);
    else
        timer_set(&followed->timer, clock_steady_ms() + FOLLOW_POLL_MS, follow, followed);
}

void reaper_follow_non_child(pid_t pid)
{
    struct followed *followed = xcalloc(1, sizeof *followed);
    followed->pid = pid;
    follow(followed);
}
