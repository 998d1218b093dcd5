/* pmd's command line, and what must be done once, before there is a keeper. */
#include "daemon/control/methods/update.h"
#include "daemon/daemon.h"
#include "daemon/io/log/daemon_log.h"
#include "daemon/keeper/descriptors.h"
#include "daemon/keeper/home_lock.h"
#include "daemon/keeper/service_manager.h"
#include "daemon/proc/mark.h"
#include "daemon/storage/journal/restore.h"
#include "src/base/text.h"
#include "src/config/daemon_config.h"
#include "src/os/file.h"
#include "src/os/home.h"
#include "src/os/path.h"
#include "src/proto/protocol.h"

#include <errno.h>
#include <getopt.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>
#include <uv.h>

#define EXIT_MISUSE 2

static const char usage[] = "Usage: pmd [--detach | --service [--apps-dir DIR]]\n"
                            "The daemon of pm, which starts it when needed. See pmd(8).\n";

struct invocation {
    struct daemon_options options;
    bool detach;
    bool resume;
};

static _Noreturn void die(const char *why)
{
    fprintf(stderr, "pmd: %s\n", why);
    exit(EXIT_FAILURE);
}

static _Noreturn void check_journal(void)
{
    struct error error;
    if (!restore_check(STDIN_FILENO, &error))
        die(error.text);
    puts(UPDATE_TRIAL_PASSED);
    exit(EXIT_SUCCESS);
}

static void read_first_request(const char *descriptor)
{
    AUTO_BUF struct buf text = {0};
    struct error error;
    int64_t fd;
    if (!text_to_int(descriptor, &fd) || !fd_read_all((int)fd, &text, PROTOCOL_MAX_REQUEST))
        die("--runtime needs a descriptor to read from");
    json_t *params = json_read(buf_str(&text), text.length, &error);
    if (!params)
        die(error.text);
    daemon_set_first_request(params);
}

static struct invocation parse_arguments(int argc, char **argv)
{
    static const struct option flags[] = {
        {"detach", no_argument, NULL, 'd'},         {"service", no_argument, NULL, 's'},
        {"apps-dir", required_argument, NULL, 'a'}, {"runtime", required_argument, NULL, 'r'},
        {"no-auto-exit", no_argument, NULL, 'n'},   {"resume", required_argument, NULL, 'R'},
        {"check-journal", no_argument, NULL, 'c'},  {"version", no_argument, NULL, 'v'},
        {"help", no_argument, NULL, 'h'},           {0},
    };
    static struct invocation call;
    for (int option; (option = getopt_long(argc, argv, "hv", flags, NULL)) != -1;) {
        if (option == 'd') {
            call.detach = true;
        } else if (option == 's') {
            call.options.supervisor = SUPERVISOR_SERVICE;
        } else if (option == 'a') {
            AUTO_FREE char *here = path_current();
            call.options.apps_folder = path_join(here ? here : "/", optarg);
        } else if (option == 'r') {
            call.options.supervisor = SUPERVISOR_RUNTIME;
            read_first_request(optarg);
        } else if (option == 'n') {
            call.options.no_auto_exit = true;
        } else if (option == 'R') {
            call.resume = true;
            keeper_parse_resume(optarg, &call.options);
        } else if (option == 'c') {
            check_journal();
        } else {
            fputs(option == 'v' ? PACKAGE_VERSION "\n" : usage, option == '?' ? stderr : stdout);
            exit(option == '?' ? EXIT_MISUSE : EXIT_SUCCESS);
        }
    }
    if (optind < argc) {
        fputs(usage, stderr);
        exit(EXIT_MISUSE);
    }
    return call;
}

/* Masks and ignored signals are inherited. Apps must not get those of whoever started pmd. */
static void reset_signals(void)
{
    for (int number = 1; number < NSIG; number++)
        signal(number,
               number == SIGPIPE || number == SIGHUP || number == SIGXFSZ ? SIG_IGN : SIG_DFL);
    /* posix_spawn() leaves the C library's own signals ignored, and signal() refuses those. */
    static const long default_action[8];
    for (int number = __SIGRTMIN; number < SIGRTMIN; number++)
        syscall(SYS_rt_sigaction, number, default_action, NULL, NSIG / 8);
}

static void take_home(const struct invocation *call)
{
    struct error error;
    struct daemon_config config;
    if (!daemon_config_load(&config, &error))
        die(error.text);
    free(config.socket_group);
    enum supervisor_kind kind = call->options.supervisor;
    enum home_state state = home_lock_take(kind == SUPERVISOR_SERVICE, &error);
    if (state == HOME_SERVED_BY_ANOTHER && call->detach)
        exit(EXIT_SUCCESS);
    if (state == HOME_SERVED_BY_ANOTHER)
        die(xasprintf("another daemon already serves %s", home_folder()));
    if (state == HOME_UNUSABLE && (kind != SUPERVISOR_RUNTIME || !home_lock_do_without(&error)))
        die(error.text);
    if (!keeper_prepare(&error))
        die(error.text);
}

/* The socket listens by now, so the caller can connect while the daemon gets going. */
static void detach(void)
{
    pid_t child = fork();
    if (child < 0)
        die(strerror(errno));
    if (child > 0)
        _exit(EXIT_SUCCESS);
    setsid();
    for (int fd = STDIN_FILENO; fd <= STDERR_FILENO; fd++)
        dup2(FD_NULL, fd);
}

int main(int argc, char **argv)
{
    argv = uv_setup_args(argc, argv);
    struct invocation call = parse_arguments(argc, argv);
    if (call.resume) {
        descriptors_keep_across_exec(false);
        descriptors_raise_limit();
    } else {
        reset_signals();
        mark_self(0);
        setenv("PM_HOME", home_folder(), 1);
        descriptors_reserve();
        call.options.app_nofile = descriptors_raise_limit();
        take_home(&call);
        if (chdir("/") < 0)
            die(strerror(errno));
    }
    if (call.detach)
        detach();
    if (call.options.supervisor == SUPERVISOR_SERVICE)
        service_manager_connect();
    daemon_log_init();
    static const struct keeper_hooks hooks = {daemon_main, daemon_end_abandoned_apps,
                                              daemon_log_now};
    int code = keeper_run(&call.options, &hooks);
    home_lock_release();
    descriptors_close_sockets_and_pipes();
    return code;
}
