#include "daemon/proc/spawn.h"

#include "daemon/keeper/descriptors.h"
#include "daemon/proc/cgroup.h"
#include "daemon/proc/mark.h"
#include "src/os/file.h"

#include <errno.h>
#include <fcntl.h>
#include <linux/close_range.h>
#include <linux/sched.h>
#include <sanitizer/asan_interface.h>
#include <sched.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/param.h>
#include <sys/prctl.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

#define CHILD_STACK_SIZE (64 * 1024)

enum step {
    STEP_NONE,
    STEP_DESCRIPTORS,
    STEP_LIMITS,
    STEP_NICE,
    STEP_USER,
    STEP_FOLDER,
    STEP_EXEC
};

/* In shared memory: how the child says what went wrong. */
static struct failure {
    enum step step;
    int cause;
} * failure;

static struct rlimit child_nofile;
static pid_t daemon_pid;

void spawn_init(int64_t nofile)
{
    getrlimit(RLIMIT_NOFILE, &child_nofile);
    child_nofile.rlim_cur = MIN((rlim_t)nofile, child_nofile.rlim_max);
    daemon_pid = getpid();
    failure =
        mmap(NULL, sizeof *failure, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
}

/* Leaves the shared table, copying only its first few entries. The rest are all CLOEXEC. */
static bool take_descriptors(const struct spawn *spawn)
{
    if (syscall(SYS_close_range, FD_FIRST_FREE, ~0U, CLOSE_RANGE_UNSHARE) < 0 &&
        unshare(CLONE_FILES) < 0)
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
    return !to || !to->change ||
           (syscall(SYS_setgroups, to->group_count, to->groups) == 0 &&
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

static enum step become_program(const struct spawn *spawn)
{
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    if (getppid() != daemon_pid)
        return STEP_EXEC;
    setsid();
    mark_self(spawn->mark);
    if (!take_descriptors(spawn))
        return STEP_DESCRIPTORS;
    pid_t pid = getpid();
    if (spawn->announce)
        spawn->announce(pid, spawn->data);
    prctl(PR_SET_PDEATHSIG, 0);

    if (spawn->pid_text)
        snprintf(spawn->pid_text, 12, "%d", pid);
    if (spawn->umask >= 0)
        umask(spawn->umask);
    if (!take_limits(spawn))
        return STEP_LIMITS;
    if (spawn->nice != 0 && setpriority(PRIO_PROCESS, 0, spawn->nice) < 0)
        return STEP_NICE;
    if (!take_credentials(spawn->credentials))
        return STEP_USER;
    if (spawn->folder && chdir(spawn->folder) < 0)
        return STEP_FOLDER;
    restore_signals();
    execve(spawn->program, spawn->argv, spawn->envp);
    return STEP_EXEC;
}

static int run_child(void *spawn)
{
    failure->step = become_program(spawn);
    failure->cause = errno;
    return 127;
}

/* Moving into a cgroup later would wait for an RCU grace period. This needs Linux 5.7. */
static pid_t clone_into_cgroup(const struct spawn *spawn)
{
    AUTO_CLOSE int cgroup = cgroup_create(spawn->mark);
    if (cgroup < 0)
        return -1;
    struct clone_args args = {
        .flags = CLONE_FILES | CLONE_VFORK | CLONE_INTO_CGROUP,
        .exit_signal = SIGCHLD,
        .cgroup = cgroup,
    };
    pid_t pid = (pid_t)syscall(SYS_clone3, &args, sizeof args);
    if (pid == 0)
        _exit(run_child((void *)spawn));
    return pid;
}

static pid_t clone_in_place(const struct spawn *spawn)
{
    _Alignas(16) char stack[CHILD_STACK_SIZE];
    pid_t pid = clone(run_child, stack + sizeof stack,
                      CLONE_VM | CLONE_FILES | CLONE_VFORK | SIGCHLD, (void *)spawn);
    /* The child's frames never returned. */
    ASAN_UNPOISON_MEMORY_REGION(stack, sizeof stack);
    return pid;
}

static void explain(const struct spawn *spawn, struct error *error)
{
    static const char *const doing[] = {
        [STEP_DESCRIPTORS] = "pass on descriptors",
        [STEP_LIMITS] = "set rlimits",
        [STEP_NICE] = "set nice",
        [STEP_USER] = "change uid and gid",
        [STEP_FOLDER] = "enter the folder ",
        [STEP_EXEC] = "execute ",
    };
    const char *subject = failure->step == STEP_FOLDER ? spawn->folder
                          : failure->step == STEP_EXEC ? spawn->program
                                                       : "";
    fail(error, "cannot %s%s: %s", doing[failure->step], subject, strerror(failure->cause));
}

pid_t spawn_process(const struct spawn *spawn, struct error *error)
{
    sigset_t all, before;
    sigfillset(&all);
    sigprocmask(SIG_SETMASK, &all, &before);
    for (int i = 0; i < spawn->fd_count; i++)
        dup3(spawn->fds[i], FD_STAGING + i, O_CLOEXEC);
    failure->step = STEP_NONE;

    pid_t pid = spawn->own_cgroup ? clone_into_cgroup(spawn) : -1;
    if (pid < 0)
        pid = clone_in_place(spawn);
    if (pid < 0) {
        fail(error, "cannot create a process: %s", strerror(errno));
    } else if (failure->step != STEP_NONE) {
        explain(spawn, error);
        pid = -1;
    }

    for (int i = 0; i < spawn->fd_count; i++)
        dup3(FD_NULL, FD_STAGING + i, O_CLOEXEC);
    if (spawn->credentials && spawn->credentials->change)
        prctl(PR_SET_DUMPABLE, 1);
    sigprocmask(SIG_SETMASK, &before, NULL);
    return pid;
}
