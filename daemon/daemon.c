#include "daemon/daemon.h"

#include "daemon/control/methods.h"
#include "daemon/control/methods/lifetime.h"
#include "daemon/control/methods/update.h"
#include "daemon/control/server.h"
#include "daemon/io/cluster/cluster.h"
#include "daemon/io/log/daemon_log.h"
#include "daemon/io/log/log.h"
#include "daemon/keeper/descriptors.h"
#include "daemon/keeper/home_lock.h"
#include "daemon/loop/background.h"
#include "daemon/loop/memory.h"
#include "daemon/modes/runtime.h"
#include "daemon/modes/service.h"
#include "daemon/proc/cgroup.h"
#include "daemon/proc/reaper.h"
#include "daemon/proc/subprocess.h"
#include "daemon/storage/journal/journal.h"
#include "daemon/storage/journal/restore.h"
#include "daemon/storage/list/store.h"
#include "daemon/supervise/monitor/app_notify.h"
#include "daemon/supervise/process/adopt.h"
#include "daemon/supervise/process/process.h"
#include "daemon/supervise/reconcile/reconcile.h"
#include "daemon/supervise/reconcile/transition.h"
#include "src/config/daemon_config.h"
#include "src/os/clock.h"
#include "src/os/home.h"

#include <poll.h>
#include <sys/random.h>
#include <unistd.h>

#define FINISH_PATIENCE_MS 1000
#define ABANDONED_GRACE_MS 3000
#define ABANDONED_KILL_MS 5000

static struct daemon_options options;
static json_t *first_request;

void daemon_set_first_request(json_t *params)
{
    first_request = params;
}

static void on_reconciled(void)
{
    if (options.supervisor == SUPERVISOR_SERVICE)
        service_note_change();
    if (options.supervisor == SUPERVISOR_RUNTIME && !options.no_auto_exit)
        runtime_check();
    lifetime_check();
    memory_trim_soon();
}

static void on_exit_found(pid_t pid, int status, bool own_child)
{
    if (own_child)
        spawn_note_exit(pid);
    struct instance *instance = instance_by_pid(pid);
    if (instance)
        instance_note_exit(instance, status);
    else if (own_child)
        subprocess_note_exit(pid, status);
    journal_commit();
}

static void on_terminate(void)
{
    lifetime_shut_down(0);
}

static void on_signal_from_keeper(void)
{
    if (keeper_answer())
        return;
    journal_commit();
    keeper_replace();
}

void daemon_end_abandoned_apps(void)
{
    uint32_t token = home_lock_read_token();
    if (token == 0)
        return;
    size_t found = tree_signal_marked(token, MARK_APP, SIGTERM) +
                   tree_signal_marked(token, MARK_SPARED, SIGTERM);
    tree_signal_marked(token, MARK_SUBPROCESS, SIGKILL);
    daemon_log_now("ending the %zu processes that the last daemon left", found);
    for (int64_t began = clock_steady_ms(), waited = 0;
         waited < ABANDONED_GRACE_MS + ABANDONED_KILL_MS; waited = clock_steady_ms() - began) {
        int signal = waited < ABANDONED_GRACE_MS ? 0 : SIGKILL;
        if (tree_signal_marked(token, MARK_APP, signal) +
                tree_signal_marked(token, MARK_SPARED, signal) ==
            0)
            break;
        poll(NULL, 0, 5);
    }
    cgroup_remove_all(token);
    home_lock_write_token(0);
}

static void start_afresh(void)
{
    uint32_t abandoned = home_lock_read_token(), random_bits = 0;
    /* Their pipes and channels died with the keeper, so they cannot be adopted. */
    if (abandoned) {
        daemon_log("the last daemon and its keeper were both killed");
        daemon_end_abandoned_apps();
    }
    while (supervisor.token == 0 && getrandom(&random_bits, sizeof random_bits, 0) > 0)
        supervisor.token = random_bits >> (32 - MARK_TOKEN_BITS);
    supervisor.keeper = keeper_pid();
    if (options.supervisor != SUPERVISOR_RUNTIME)
        store_load();
    journal_rewrite();
    home_lock_write_token(supervisor.token);
    keeper_take_charge();
    daemon_log("pmd %s started, pid %d", PACKAGE_VERSION, getpid());

    if (options.supervisor == SUPERVISOR_SERVICE)
        service_boot(options.apps_folder);
    else if (options.supervisor == SUPERVISOR_RUNTIME)
        runtime_start(first_request);
    else if (abandoned)
        rpc_call_self("resurrect", json_pack("{s:b}", "stored", true), NULL);
}

static bool adopt_descriptor(int fd)
{
    return cluster_adopt_connection(fd) || log_adopt_fifo(fd);
}

static void take_over(void)
{
    json_auto_t *note = NULL;
    struct error error;
    if (!restore_read(&note, &error)) {
        daemon_log("%s", error.text);
        _exit(1);
    }
    keeper_take_charge();
    int updater = update_claim_client(note);
    descriptors_close_unclaimed(adopt_descriptor);
    log_replace_adopted_fifos();
    app_notify_resume();
    journal_rewrite();
    adopt_processes();
    reconcile_soon();
    daemon_log("pmd %s took over, pid %d", PACKAGE_VERSION, getpid());
    if (updater >= 0)
        update_answer(updater, note, options.standby);
    if (options.supervisor == SUPERVISOR_SERVICE && !supervisor.shutting_down)
        service_announce_ready();
}

static bool wanted_by_nobody(UNUSED int fd)
{
    return false;
}

int daemon_main(const struct daemon_options *given)
{
    static const struct supervisor_hooks hooks = {
        journal_commit, journal_announce, store_note_change, subscribers_publish, on_reconciled,
    };
    static const struct log_hooks log_hooks = {process_note_dropped_output};
    static struct daemon_config config;
    options = *given;
    bool in_container = options.supervisor == SUPERVISOR_RUNTIME;
    memory_init();
    background_on_hang(keeper_note_hung_thread);
    descriptors_take_stock();
    if (!restore_is_needed())
        descriptors_close_unclaimed(wanted_by_nobody);
    srandom((unsigned)clock_steady_us());
    supervisor.hooks = &hooks;
    supervisor.keeps_files = !in_container;

    struct error error;
    bool configured = daemon_config_load(&config, &error);
    log_init(&log_hooks, in_container);
    AUTO_FREE char *own_log = home_path(DAEMON_LOG_NAME);
    if (!in_container) {
        daemon_log_to_file(own_log, config.log_max_size, config.log_retain);
        store_enable();
    }
    if (!configured)
        daemon_log("%s", error.text);
    lifetime_init(options.supervisor);
    spawn_init(options.app_nofile);
    subprocesses_init(supervisor_next_mark);
    cgroup_init();
    reaper_init(on_exit_found);
    if (restore_is_needed())
        take_over();
    else
        start_afresh();
    server_start(config.socket_group);
    loop_on_signal(SIGTERM, on_terminate);
    loop_on_signal(SIGINT, on_terminate);
    loop_on_signal(SIGUSR2, log_reopen_all);
    loop_on_signal(SIGNAL_FROM_KEEPER, on_signal_from_keeper);
    /* The keeper had them all blocked, so that none came before its handler. */
    sigset_t none;
    sigemptyset(&none);
    sigprocmask(SIG_SETMASK, &none, NULL);

    uv_run(uv_default_loop(), UV_RUN_DEFAULT);
    log_finish();
    background_finish(FINISH_PATIENCE_MS);
    home_lock_write_token(0);
    return supervisor.exit_code;
}
