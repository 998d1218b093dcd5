#include "daemon/keeper/keeper.h"

#include "daemon/keeper/descriptors.h"
#include "daemon/keeper/service_manager.h"
#include "src/base/strlist.h"
#include "src/os/clock.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <limits.h>
#include <poll.h>
#include <sched.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/eventfd.h>
#include <sys/mman.h>
#include <sys/param.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>
#include <uv.h>

#define SIGNAL_FROM_DAEMON SIGUSR1
#define STANDBY_PATIENCE_S 10
#define CRASH_LOOP_MS 1000
#define RETRY_CAP_MS 5000

/* Memory that the keeper and its current daemon share. */
struct mailbox {
    atomic_bool in_charge;
    atomic_bool answered;
    atomic_bool finished;
    atomic_bool upgrade;
    atomic_bool notify;
    char assignments[256];
    char program[PATH_MAX];
};

static struct {
    struct daemon_options options;
    keeper_log_fn *log;
    struct mailbox *mailbox;
    pid_t pid;
    pid_t daemon;
    bool on_trial; /* no daemon of this program has taken charge yet */
    bool stopping;
    int64_t started_at;
    int64_t retry_ms;
    int64_t start_at;
    int64_t watchdog_at;
} keeper;

static void set_name(const char *name)
{
    uv_set_process_title(name);
    prctl(PR_SET_NAME, name);
}

static void block_signals(void)
{
    sigset_t all;
    sigfillset(&all);
    sigprocmask(SIG_SETMASK, &all, NULL);
}

/* Executes `program`, or else the open file `program_fd`, as a keeper. Returns on failure. */
static void exec_keeper(const char *program, int program_fd, pid_t standby)
{
    const struct daemon_options *options = &keeper.options;
    AUTO_STRLIST struct strlist argv = {0};
    strlist_add(&argv, "pmd");
    strlist_add_owned(&argv, xasprintf("--resume=%d,%d,%" PRId64 ",%d", options->supervisor,
                                       options->no_auto_exit, options->app_nofile, standby));
    if (options->apps_folder)
        strlist_add_owned(&argv, xasprintf("--apps-dir=%s", options->apps_folder));
    block_signals();
    descriptors_keep_across_exec(true);
    if (program)
        execv(program, argv.items);
    else
        fexecve(program_fd, argv.items, environ);
    keeper.log("cannot execute %s: %s", program ? program : "pmd", strerror(errno));
    descriptors_keep_across_exec(false);
}

void keeper_parse_resume(const char *text, struct daemon_options *options)
{
    int64_t numbers[4] = {0};
    char *end = (char *)text;
    for (size_t i = 0; i < COUNT_OF(numbers) && *end; i++)
        numbers[i] = strtoll(end + (i > 0), &end, 10);
    options->supervisor = (enum supervisor_kind)numbers[0];
    options->no_auto_exit = numbers[1];
    options->app_nofile = numbers[2];
    options->standby = (pid_t)numbers[3];
}

static void start_daemon(int (*daemon_main)(const struct daemon_options *))
{
    keeper.mailbox->in_charge = false;
    keeper.mailbox->answered = true;
    keeper.mailbox->upgrade = false;
    keeper.started_at = clock_steady_ms();
    descriptors_make_room();
    keeper.daemon = (pid_t)syscall(SYS_clone, CLONE_FILES | SIGCHLD, 0, 0, 0, 0);
    if (keeper.daemon == 0) {
        set_name("pmd");
        /* While a standby waits, it is the one to replace a dead keeper. */
        prctl(PR_SET_PDEATHSIG, keeper.on_trial ? SIGKILL : SIGNAL_FROM_KEEPER);
        if (keeper.on_trial && getppid() != keeper.pid)
            _exit(1);
        int code = daemon_main(&keeper.options);
        keeper.mailbox->finished = true;
        exit(code);
    }
    if (keeper.daemon < 0) {
        keeper.log("cannot start the daemon: %s", strerror(errno));
        keeper.daemon = 0;
        keeper.start_at = keeper.started_at + CRASH_LOOP_MS;
    } else if (keeper.stopping) {
        kill(keeper.daemon, SIGTERM);
    }
}

static void upgrade(void)
{
    /* The standby keeps a table of its own. */
    unshare(CLONE_FILES);
    dup3(FD_PROGRAM, FD_PREVIOUS_PROGRAM, O_CLOEXEC);
    keeper.mailbox->upgrade = false;
    exec_keeper(keeper.mailbox->program, -1, keeper.daemon);
    kill(keeper.daemon, SIGKILL);
}

static void end_standby(void)
{
    int standby = (int)syscall(SYS_pidfd_open, keeper.options.standby, 0);
    if (standby < 0)
        return;
    syscall(SYS_pidfd_send_signal, standby, SIGKILL, NULL, 0);
    poll(&(struct pollfd){.fd = standby, .events = POLLIN}, 1, -1);
    close(standby);
}

static void note_daemon_death(int status)
{
    keeper.daemon = 0;
    if (keeper.on_trial && !keeper.mailbox->in_charge) {
        keeper.log("the new daemon failed; going back to the old one");
        end_standby();
        exec_keeper(NULL, FD_PREVIOUS_PROGRAM, 0);
    }
    keeper.on_trial = false;
    int64_t now = clock_steady_ms();
    bool killed = WIFSIGNALED(status) && WTERMSIG(status) == SIGKILL;
    bool looping = !killed && now - keeper.started_at < CRASH_LOOP_MS;
    keeper.start_at = now + (looping ? keeper.retry_ms : 0);
    keeper.retry_ms = looping ? MIN(keeper.retry_ms * 2 + 10, RETRY_CAP_MS) : 0;
    keeper.log("the daemon ended (%s %d); starting another", WIFEXITED(status) ? "code" : "signal",
               WIFEXITED(status) ? WEXITSTATUS(status) : WTERMSIG(status));
}

int exit_report_status(const siginfo_t *child)
{
    if (child->si_code == CLD_EXITED)
        return W_EXITCODE(child->si_status, 0);
    return child->si_status | (child->si_code == CLD_DUMPED ? WCOREFLAG : 0);
}

/* An orphan is reaped only once its status is on its way. False if some have to wait. */
static bool report_orphans(void)
{
    for (;;) {
        siginfo_t child = {0};
        if (waitid(P_ALL, 0, &child, WEXITED | WNOHANG | WNOWAIT) < 0 || child.si_pid == 0)
            return true;
        if (child.si_pid == keeper.daemon)
            return false;
        struct exit_report report = {child.si_pid, exit_report_status(&child)};
        if (send(FD_EXITS_SEND, &report, sizeof report, MSG_DONTWAIT) < 0)
            return false;
        waitpid(child.si_pid, NULL, 0);
    }
}

/* The service manager would end every app over a hung daemon, so the keeper deals with that. */
static void feed_watchdog(int64_t now)
{
    int64_t period = service_manager_watchdog_ms() / 2;
    if (period == 0 || now < keeper.watchdog_at)
        return;
    keeper.watchdog_at = now + period;
    service_manager_send("WATCHDOG=1");
    if (keeper.daemon == 0 || !keeper.mailbox->in_charge)
        return;
    bool answered = atomic_exchange(&keeper.mailbox->answered, false);
    if (!answered)
        keeper.log("the daemon has not answered for %" PRId64 " ms", period);
    kill(keeper.daemon, answered ? SIGNAL_FROM_KEEPER : SIGKILL);
}

static void await_signal(int64_t until)
{
    sigset_t all;
    sigfillset(&all);
    int64_t wait = MAX(until - clock_steady_ms(), 0);
    struct timespec timeout = {wait / 1000, wait % 1000 * 1000000};
    int signal = sigtimedwait(&all, NULL, until == INT64_MAX ? NULL : &timeout);
    bool stop = signal == SIGTERM || signal == SIGINT || signal == SIGQUIT;
    keeper.stopping |= stop;
    if (keeper.daemon > 0 && (stop || signal == SIGUSR2))
        kill(keeper.daemon, stop ? SIGTERM : signal);
}

bool keeper_prepare(struct error *error)
{
    int exits[2];
    if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, exits) < 0 ||
        !descriptors_install(memfd_create("pm-journal", MFD_CLOEXEC), FD_JOURNAL))
        return fail(error, "cannot set up the keeper: %s", strerror(errno));
    descriptors_install(exits[0], FD_EXITS_SEND);
    descriptors_install(exits[1], FD_EXITS_RECEIVE);
    return true;
}

int keeper_run(const struct daemon_options *options,
               int (*daemon_main)(const struct daemon_options *), keeper_log_fn *log)
{
    block_signals();
    set_name("pm-keeper");
    prctl(PR_SET_PDEATHSIG, 0);
    prctl(PR_SET_CHILD_SUBREAPER, 1);
    descriptors_install(open("/proc/self/exe", O_PATH | O_CLOEXEC), FD_PROGRAM);
    keeper.options = *options;
    keeper.log = log;
    keeper.pid = getpid();
    keeper.on_trial = options->standby > 0;
    keeper.mailbox = mmap(NULL, sizeof *keeper.mailbox, PROT_READ | PROT_WRITE,
                          MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    for (int status;;) {
        if (keeper.mailbox->notify) {
            service_manager_send(keeper.mailbox->assignments);
            keeper.mailbox->notify = false;
        }
        if (keeper.daemon > 0 && waitpid(keeper.daemon, &status, WNOHANG) > 0) {
            if (keeper.mailbox->finished)
                return WIFEXITED(status) ? WEXITSTATUS(status) : 1;
            note_daemon_death(status);
        }
        int64_t now = clock_steady_ms();
        if (keeper.daemon == 0 && now >= keeper.start_at)
            start_daemon(daemon_main);
        if (keeper.mailbox->upgrade && keeper.daemon > 0)
            upgrade();
        feed_watchdog(now);
        int64_t until = keeper.daemon == 0 ? keeper.start_at : INT64_MAX;
        if (keeper.watchdog_at > 0)
            until = MIN(until, keeper.watchdog_at);
        await_signal(report_orphans() ? until : now + 1);
    }
}

pid_t keeper_pid(void)
{
    return keeper.pid;
}

/* Should the keeper die in mid-update, exactly one of the two daemons must carry on. */
static bool win_succession(void)
{
    eventfd_t token;
    return eventfd_read(FD_SUCCESSION, &token) == 0;
}

void keeper_take_charge(void)
{
    prctl(PR_SET_PDEATHSIG, SIGNAL_FROM_KEEPER);
    /* A keeper that is already dead may have a SIGKILL on its way here: leave the token alone. */
    if (keeper.on_trial && (getppid() != keeper.pid || !win_succession()))
        _exit(1);
    if (keeper.on_trial)
        end_standby();
    keeper.mailbox->in_charge = true;
    if (getppid() != keeper.pid)
        keeper_replace();
}

bool keeper_answer(void)
{
    keeper.mailbox->answered = true;
    return getppid() == keeper.pid;
}

void keeper_notify(const char *assignments)
{
    /* The keeper takes the last message within microseconds, unless it is stopped or dead. */
    for (int tries = 0; keeper.mailbox->notify && tries < 100; tries++)
        poll(NULL, 0, 1);
    snprintf(keeper.mailbox->assignments, sizeof keeper.mailbox->assignments, "%s", assignments);
    keeper.mailbox->notify = true;
    if (getppid() == keeper.pid)
        kill(keeper.pid, SIGNAL_FROM_DAEMON);
}

void keeper_replace(void)
{
    keeper.log("the keeper is gone; taking its place");
    exec_keeper(NULL, FD_PROGRAM, 0);
    _exit(1);
}

/* False if it is still there after the standby's patience. */
static bool await_keeper_death(void)
{
    sigset_t from_keeper;
    sigemptyset(&from_keeper);
    sigaddset(&from_keeper, SIGNAL_FROM_KEEPER);
    const struct timespec patience = {.tv_sec = STANDBY_PATIENCE_S};
    while (getppid() == keeper.pid)
        if (sigtimedwait(&from_keeper, NULL, &patience) < 0 && errno == EAGAIN)
            return false;
    return true;
}

void keeper_upgrade(const char *program)
{
    block_signals();
    descriptors_install(eventfd(1, EFD_CLOEXEC | EFD_NONBLOCK), FD_SUCCESSION);
    snprintf(keeper.mailbox->program, sizeof keeper.mailbox->program, "%s", program);
    keeper.mailbox->upgrade = true;
    if (getppid() == keeper.pid)
        kill(keeper.pid, SIGNAL_FROM_DAEMON);
    /* On success the new daemon ends this process here. */
    bool keeper_died = await_keeper_death();
    if (!win_succession())
        _exit(0);
    if (!keeper_died) {
        kill(keeper.pid, SIGKILL);
        await_keeper_death();
    }
    keeper_replace();
}
