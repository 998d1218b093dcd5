#include "daemon/proc/reaper.h"

#include "daemon/decisions/lifecycle.h"
#include "daemon/keeper/descriptors.h"
#include "daemon/keeper/keeper.h"
#include "daemon/proc/procfs.h"
#include "daemon/proc/tree.h"
#include "src/os/file.h"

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

#define EXITS_PER_TURN 16

struct stranger {
    pid_t pid;
    int pidfd;
    struct poller *poller;
};

static exit_fn *on_exit_found;
static struct poller *keeper_reports;
static bool collecting;

static void report(pid_t pid, int status, bool own_child)
{
    tree_forget_orphans();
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
    for (size_t i = 0; i < size / sizeof *reports; i++)
        report(reports[i].pid, reports[i].status, false);
    recv(FD_EXITS_RECEIVE, reports, size, MSG_DONTWAIT);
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
static int status_of(const struct stranger *stranger)
{
    struct process_stat stat;
    struct pidfd_exit_info info = {.mask = PIDFD_HAS_EXIT};
    if (procfs_stat(stranger->pid, &stat) && stat.state == 'Z')
        return stat.exit_status;
    bool known = ioctl(stranger->pidfd, PIDFD_ASK_INFO, &info) == 0 && info.mask & PIDFD_HAS_EXIT;
    return known ? info.exit_code : EXIT_UNKNOWN;
}

static void on_stranger_exit(void *data, UNUSED int events)
{
    AUTO_FREE struct stranger *stranger = data;
    poller_cancel(&stranger->poller);
    report(stranger->pid, status_of(stranger), false);
    fd_close(&stranger->pidfd);
}

void reaper_follow_non_child(pid_t pid)
{
    struct stranger *stranger = xcalloc(1, sizeof *stranger);
    stranger->pid = pid;
    stranger->pidfd = (int)syscall(SYS_pidfd_open, pid, 0);
    if (stranger->pidfd >= 0)
        poller_set(&stranger->poller, stranger->pidfd, UV_READABLE, on_stranger_exit, stranger);
    else
        on_stranger_exit(stranger, 0);
}
