#include "daemon/keeper/internal.h"

#include "daemon/keeper/descriptors.h"
#include "daemon/keeper/service_manager.h"
#include "daemon/loop/loop.h"
#include "daemon/proc/procfs.h"
#include "src/base/strlist.h"
#include "src/os/clock.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <poll.h>
#include <sched.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/param.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>
#include <uv.h>

#define STANDBY_END_MS 200
#define CRASH_LOOP_MS 1000
#define RETRY_CAP_MS 5000
#define HUNG_POLL_MS 50
/* While pm is stopping: how long a daemon may be silent, and how many may die. */
#define STOPPING_PATIENCE_MS 3000
#define STOPPING_DEATHS_MAX 3

struct keeper keeper;

static void set_name(const char *name)
{
    uv_set_process_title(name);
    prctl(PR_SET_NAME, name);
}

void keeper_block_signals(void)
{
    sigset_t all;
    sigfillset(&all);
    sigprocmask(SIG_SETMASK, &all, NULL);
}

/* Whether its first thread is dead, whatever the others are doing. */
static bool has_died(pid_t pid, int *status)
{
    struct process_stat stat = {.exit_status = SIGKILL};
    bool dead = !procfs_stat(pid, &stat) || stat.state == 'Z';
    *status = stat.exit_status;
    return dead;
}

void keeper_exec(const char *program, int program_fd, pid_t standby)
{
    const struct daemon_options *options = &keeper.options;
    AUTO_STRLIST struct strlist argv = {0};
    strlist_add(&argv, "pmd");
    strlist_add_owned(&argv, xasprintf("--resume=%d,%d,%" PRId64 ",%d", options->supervisor,
                                       options->no_auto_exit, options->app_nofile, standby));
    if (options->apps_folder)
        strlist_add_owned(&argv, xasprintf("--apps-dir=%s", options->apps_folder));
    keeper_block_signals();
    descriptors_keep_across_exec(true);
    if (program)
        execv(program, argv.items);
    else
        fexecve(program_fd, argv.items, environ);
    keeper.hooks.log("cannot execute %s: %s", program ? program : "pmd", strerror(errno));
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

static void start_daemon(void)
{
    keeper.mailbox->in_charge = false;
    keeper.mailbox->answered = true;
    keeper.mailbox->upgrade = false;
    keeper.mailbox->has_hung_thread = false;
    keeper.started_at = clock_steady_ms();
    descriptors_make_room();
    keeper.daemon = (pid_t)syscall(SYS_clone, CLONE_FILES | SIGCHLD, 0, 0, 0, 0);
    if (keeper.daemon == 0) {
        set_name("pmd");
        /* While a standby waits, it is the one to replace a dead keeper. */
        prctl(PR_SET_PDEATHSIG, keeper.on_trial ? SIGKILL : SIGNAL_FROM_KEEPER);
        if (keeper.on_trial && getppid() != keeper.pid)
            _exit(1);
        int code = keeper.hooks.run_daemon(&keeper.options);
        keeper.mailbox->finished = true;
        keeper_wake();
        exit(code);
    }
    if (keeper.daemon < 0) {
        keeper.hooks.log("cannot start the daemon: %s", strerror(errno));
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
    keeper_exec(keeper.mailbox->program, -1, keeper.daemon);
    kill(keeper.daemon, SIGKILL);
}

static bool signal_and_await(int standby, int signal)
{
    syscall(SYS_pidfd_send_signal, standby, signal, NULL, 0);
    for (int waited = 0, status; waited < STANDBY_END_MS; waited += 5)
        if (poll(&(struct pollfd){.fd = standby, .events = POLLIN}, 1, 5) > 0 ||
            has_died(keeper.options.standby, &status))
            return true;
    return false;
}

void keeper_end_standby(void)
{
    int standby = (int)syscall(SYS_pidfd_open, keeper.options.standby, 0);
    if (standby < 0)
        return;
    /* Given the chance, it closes its descriptors, which a thread that hangs would keep open. */
    if (!signal_and_await(standby, SIGNAL_DISMISSED))
        signal_and_await(standby, SIGKILL);
    close(standby);
}

static void note_daemon_death(int status)
{
    keeper.daemon = 0;
    if (keeper.on_trial && !keeper.mailbox->in_charge) {
        keeper.hooks.log("the new daemon failed; going back to the old one");
        keeper_end_standby();
        keeper_exec(NULL, FD_PREVIOUS_PROGRAM, 0);
    }
    keeper.on_trial = false;
    int64_t now = clock_steady_ms();
    bool killed = WIFSIGNALED(status) && WTERMSIG(status) == SIGKILL;
    keeper.deaths_while_stopping += keeper.stopping;
    bool looping = !killed && !keeper.stopping && now - keeper.started_at < CRASH_LOOP_MS;
    keeper.start_at = now + (looping ? keeper.retry_ms : 0);
    keeper.retry_ms = looping ? MIN(keeper.retry_ms * 2 + 10, RETRY_CAP_MS) : 0;
    keeper.hooks.log("the daemon ended (%s %d); starting another",
                     WIFEXITED(status) ? "code" : "signal",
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

static void feed_watchdog(int64_t now)
{
    int64_t period = service_manager_watchdog_ms() / 2;
    if (period == 0 || now < keeper.watchdog_at)
        return;
    keeper.watchdog_at = now + period;
    service_manager_send("WATCHDOG=1");
}

/* A service manager would end every app over a hung daemon, and a stop would never end. */
static void replace_if_hung(int64_t now)
{
    int64_t period = keeper.stopping ? STOPPING_PATIENCE_MS : service_manager_watchdog_ms() / 2;
    if (period == 0 || now < keeper.ask_at)
        return;
    keeper.ask_at = now + period;
    if (keeper.daemon == 0 || keeper.mailbox->finished ||
        !(keeper.mailbox->in_charge || keeper.stopping))
        return;
    bool answered = atomic_exchange(&keeper.mailbox->answered, false);
    if (!answered)
        keeper.hooks.log("the daemon has not answered for %" PRId64 " ms", period);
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
    if (stop && !keeper.stopping)
        keeper.start_at = keeper.ask_at = 0;
    keeper.stopping |= stop;
    if (keeper.daemon > 0 && stop)
        kill(keeper.daemon, SIGCONT);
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

static bool daemon_has_ended(int *status)
{
    return keeper.daemon > 0 &&
           (waitpid(keeper.daemon, status, WNOHANG) > 0 ||
            (keeper.mailbox->has_hung_thread && has_died(keeper.daemon, status)));
}

static int64_t next_wake(int64_t now)
{
    int64_t until = keeper.daemon == 0 ? keeper.start_at : 0;
    if (keeper.daemon > 0 && keeper.mailbox->has_hung_thread)
        until = now + HUNG_POLL_MS;
    until = timer_sooner(timer_sooner(until, keeper.watchdog_at), keeper.ask_at);
    return until ? until : INT64_MAX;
}

int keeper_run(const struct daemon_options *options, const struct keeper_hooks *hooks)
{
    keeper_block_signals();
    set_name(KEEPER_NAME);
    prctl(PR_SET_PDEATHSIG, 0);
    prctl(PR_SET_CHILD_SUBREAPER, 1);
    descriptors_install(open("/proc/self/exe", O_PATH | O_CLOEXEC), FD_PROGRAM);
    keeper.options = *options;
    keeper.hooks = *hooks;
    keeper.pid = getpid();
    keeper.on_trial = options->standby > 0;
    keeper.mailbox = mmap(NULL, sizeof *keeper.mailbox, PROT_READ | PROT_WRITE,
                          MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    for (int status;;) {
        if (keeper.mailbox->notify) {
            service_manager_send(keeper.mailbox->assignments);
            keeper.mailbox->notify = false;
        }
        if (daemon_has_ended(&status)) {
            if (keeper.mailbox->finished)
                return WIFEXITED(status) ? WEXITSTATUS(status) : 1;
            note_daemon_death(status);
        }
        if (keeper.deaths_while_stopping == STOPPING_DEATHS_MAX) {
            keeper.hooks.log("no daemon stays up, so the keeper ends the apps itself");
            keeper.hooks.end_apps();
            return 1;
        }
        int64_t now = clock_steady_ms();
        if (keeper.daemon == 0 && now >= keeper.start_at)
            start_daemon();
        if (keeper.mailbox->upgrade && keeper.daemon > 0)
            upgrade();
        feed_watchdog(now);
        replace_if_hung(now);
        await_signal(report_orphans() ? next_wake(now) : now + 1);
    }
}
