#include "daemon/proc/spawn_child.h"

#include "daemon/keeper/descriptors.h"
#include "daemon/proc/cgroup.h"
#include "daemon/proc/mark.h"
#include "daemon/proc/vfork.h"
#include "src/os/file.h"

#include <errno.h>
#include <linux/sched.h>
#include <signal.h>
#include <stdio.h>
#include <sys/param.h>
#include <sys/prctl.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

static struct rlimit child_nofile;
static pid_t daemon_pid;

void spawn_init(int64_t nofile)
{
    getrlimit(RLIMIT_NOFILE, &child_nofile);
    child_nofile.rlim_cur = MIN((rlim_t)nofile, child_nofile.rlim_max);
    daemon_pid = getpid();
}

/* In the child */

/* Leaves the shared table, copying only its first few entries. */
static bool take_descriptors(const struct spawn *spawn)
{
    if (!descriptors_keep_only_first(FD_FIRST_FREE))
        return false;
    for (int fd = 0; fd < spawn->fd_count; fd++)
        if (dup2(FD_STAGING + fd, fd) < 0)
            return false;
    return true;
}

static bool take_limits(const struct spawn *spawn)
{
    setrlimit(RLIMIT_NOFILE, &child_nofile);
    for (size_t i = 0; i < spawn->limit_count; i++)
        if (setrlimit(spawn->limits[i].resource, &spawn->limits[i].limit) < 0)
            return false;
    return true;
}

/* Raw calls: the C library's would also change the daemon's threads, whose memory we share. */
static bool take_credentials(const struct credentials *to)
{
    return !to->change || (syscall(SYS_setgroups, to->group_count, to->groups) == 0 &&
                           syscall(SYS_setresgid, to->gid, to->gid, to->gid) == 0 &&
                           syscall(SYS_setresuid, to->uid, to->uid, to->uid) == 0);
}

/* pmd resets all signals when it starts, so only these can differ from the default. */
static void restore_signals(void)
{
    static const int changed[] = {SIGHUP,  SIGINT,  SIGPIPE, SIGTERM,
                                  SIGUSR1, SIGUSR2, SIGCHLD, SIGXFSZ};
    for (size_t i = 0; i < COUNT_OF(changed); i++)
        signal(changed[i], SIG_DFL);
    sigset_t none;
    sigemptyset(&none);
    sigprocmask(SIG_SETMASK, &none, NULL);
}

static enum step detach(struct child *child)
{
    const struct spawn *spawn = child->spawn;
    pid_t pid = child->report->pid = getpid();
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    if (getppid() != daemon_pid)
        return STEP_CLONE;
    setsid();
    mark_self(spawn->mark);
    if (!take_descriptors(spawn))
        return STEP_DESCRIPTORS;
    if (spawn->announce)
        spawn->announce(pid, spawn->data);
    prctl(PR_SET_PDEATHSIG, 0);
    /* Should the exec hang, it must not hold the home's lock. */
    descriptors_keep_only_first(spawn->fd_count);

    if (child->pid_text)
        snprintf(child->pid_text, PID_DIGITS, "%d", pid);
    if (spawn->umask >= 0)
        umask(spawn->umask);
    if (!take_limits(spawn))
        return STEP_LIMITS;
    if (spawn->nice != 0 && setpriority(PRIO_PROCESS, 0, spawn->nice) < 0)
        return STEP_NICE;
    return STEP_NONE;
}

static enum step execute(const struct child *child)
{
    if (!take_credentials(&child->credentials))
        return STEP_USER;
    restore_signals();
    if (child->folder && chdir(child->folder) < 0)
        return STEP_FOLDER;
    execve(child->program, child->argv, child->envp);
    return STEP_EXEC;
}

static int run_child(void *data)
{
    struct child *child = data;
    struct child_report *report = child->report;
    enum step failed = detach(child);
    if (failed == STEP_NONE) {
        sem_post(&report->detached);
        failed = execute(child);
    }
    report->cause = errno;
    report->failed = failed;
    return 127;
}

/* On the thread */

/* Moving into a cgroup later would wait for an RCU grace period. This needs Linux 5.7. */
static pid_t clone_into_cgroup(struct child *child)
{
    AUTO_CLOSE int cgroup = cgroup_create(child->spawn->mark);
    if (cgroup < 0)
        return -1;
    struct clone_args args = {
        .flags = CLONE_FILES | CLONE_VFORK | CLONE_INTO_CGROUP,
        .exit_signal = SIGCHLD,
        .cgroup = cgroup,
    };
    pid_t pid = (pid_t)syscall(SYS_clone3, &args, sizeof args);
    if (pid == 0)
        _exit(run_child(child));
    return pid;
}

void spawn_child_run(void *data)
{
    struct child *child = data;
    struct child_report *report = child->report;
    pid_t pid = child->spawn->own_cgroup ? clone_into_cgroup(child) : -1;
    if (pid < 0 && vfork_run(run_child, child, SIGCHLD) < 0) {
        report->cause = errno;
        report->failed = STEP_CLONE;
    }
    /* In case the child failed, or was killed, before it could. */
    sem_post(&report->detached);
}
