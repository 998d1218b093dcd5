#include "daemon/supervise/process/process.h"

#include "daemon/io/cluster/cluster.h"
#include "daemon/io/log/log.h"
#include "daemon/keeper/descriptors.h"
#include "daemon/keeper/keeper.h"
#include "daemon/proc/cgroup.h"
#include "daemon/supervise/dependencies/prerequisites.h"
#include "daemon/supervise/events/events.h"
#include "daemon/supervise/monitor/health.h"
#include "daemon/supervise/monitor/readiness.h"
#include "daemon/supervise/monitor/sampler.h"
#include "daemon/supervise/process/command_line.h"
#include "daemon/supervise/process/log_files.h"
#include "daemon/supervise/process/messages.h"
#include "daemon/supervise/process/orphan_log.h"
#include "daemon/supervise/process/pid_file.h"
#include "daemon/supervise/process/prepare.h"
#include "daemon/supervise/process/stop.h"
#include "daemon/supervise/process/variables.h"
#include "daemon/supervise/reconcile/reconcile.h"
#include "daemon/supervise/reconcile/transition.h"
#include "daemon/supervise/traffic/app_socket.h"
#include "daemon/supervise/traffic/held_ports.h"
#include "src/os/clock.h"
#include "src/os/file.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/socket.h>
#include <unistd.h>

struct process *process_new(struct release *release)
{
    struct process *process = xcalloc(1, sizeof *process);
    process->release = release_hold(release);
    for (int end = 0; end < END_COUNT; end++)
        process->ends[end] = -1;
    return process;
}

bool process_has_event_loop(const struct process *process)
{
    return process && process->runtime == RUNTIME_NODE && process->channel &&
           process->tree.main_alive;
}

struct cluster *app_cluster(struct app *app)
{
    if (!app->cluster)
        app->cluster = cluster_new(&messages_from_cluster);
    return app->cluster;
}

void process_note_dropped_output(void *data, size_t size)
{
    struct instance *instance = data;
    instance->dropped_log_bytes += (int64_t)size;
    instance_changed(instance);
    reconcile_soon();
}

static bool wants_channel(const struct instance *instance)
{
    return instance_program(instance) == PROGRAM_RELAY ||
           (instance_runs_app(instance) && instance->process->plan->launch.takes_channel);
}

/* Real pipes, since a socket cannot be reopened as /dev/stdout. */
static bool open_end(struct process *process, enum end end, int *childs)
{
    int pair[2];
    if ((end == END_CHANNEL ? socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, pair)
                            : pipe2(pair, O_CLOEXEC)) < 0)
        return false;
    int ours = end == END_INPUT;
    process->ends[end] = pair[ours];
    process->end_identities[end] = descriptors_identity(pair[ours]);
    *childs = pair[!ours];
    fcntl(pair[ours], F_SETFL, O_NONBLOCK);
    /* Standard input is rarely used, and the pages of a user's pipes are rationed. */
    if (end == END_INPUT)
        fcntl(pair[ours], F_SETPIPE_SZ, getpagesize());
    return true;
}

static bool open_ends(const struct instance *instance, int childs[END_COUNT], struct error *error)
{
    int first = instance_program(instance) == PROGRAM_RELAY ? END_CHANNEL : END_INPUT;
    int last = wants_channel(instance) ? END_CHANNEL : END_ERROR;
    for (int end = first; end <= last; end++) {
        if (!open_end(instance->process, end, &childs[end]))
            return fail(error, "cannot create a pipe: %s", strerror(errno));
        if (descriptors_scarce(childs[end]))
            return fail(error,
                        "the daemon has no descriptors to spare (its limit is %d): raise it "
                        "with ulimit -Hn, or LimitNOFILE",
                        descriptors_limit());
    }
    return true;
}

static bool attach(struct instance *instance, bool fresh, struct error *error)
{
    struct process *process = instance->process;
    const struct app_config *config = &process->release->config;
    if (instance_program(instance) != PROGRAM_RELAY) {
        process->log = log_capture_begin(config, instance->id, &process->ends[END_OUTPUT], fresh,
                                         instance, error);
        if (!process->log)
            return false;
    }
    bool is_worker = process->cluster && process->runtime == RUNTIME_NODE;
    if (process->ends[END_CHANNEL] < 0)
        return true;
    process->channel = channel_open(process->ends[END_CHANNEL], is_worker || process->gave_port,
                                    &messages_from_channel, instance);
    if (is_worker)
        process->worker = worker_join(app_cluster(instance->app), process->channel, config,
                                      instance->index, instance);
    return true;
}

static void begin_watching(struct instance *instance)
{
    if (instance->life.run.main_alive)
        instance_index_pid(instance);
    sampler_begin(instance);
    if (instance->life.phase == PHASE_STARTING) {
        pid_file_write_soon(instance);
        log_files_create_soon(instance);
    }
    readiness_watch(instance);
    health_begin(instance);
}

static void on_executed(void *data, const char *problem)
{
    struct instance *instance = data;
    /* One that is being stopped already only has to exit. */
    if (problem && instance->life.phase == PHASE_STARTING) {
        instance_command(instance, INPUT_SPAWN_FAILED, problem);
    } else if (!problem) {
        event_emit(instance->app, instance, EVENT_START, "started");
        instance_apply(instance, INPUT_EXECUTED);
    }
}

static bool execute(struct instance *instance, json_t *environment, const int childs[END_COUNT],
                    struct error *error)
{
    struct command_line command;
    if (!command_line_build(&command, instance, environment, childs, error))
        return false;
    /* Recorded first: the next daemon must know of every process that this one started. */
    instance_set_commanded(instance, false);
    instance_apply(instance, INPUT_SPAWNED);
    supervisor.hooks->commit();
    command.spawn.announce = supervisor.hooks->announce;
    command.spawn.data = instance;
    pid_t pid = spawn_process(&command.spawn, on_executed, error);
    command_line_free(&command);
    if (pid < 0)
        return false;
    instance->process->tree.pid = pid;
    instance->process->tree.main_alive = true;
    ports_begin(&instance->process->ports);
    begin_watching(instance);
    return true;
}

static bool create(struct instance *instance, struct error *error)
{
    struct process *process = process_new(instance_release(instance));
    const struct app_config *config = &process->release->config;
    launch_plan_assign(&process->plan, process->release->plan);
    const struct launch *launch = &process->plan->launch;
    json_auto_t *environment = release_environment(process->release, process->plan);
    bool serves = instance_runs_app(instance);
    bool whole_tree = config->treekill || !serves;
    instance->process = process;
    instance->started_at = clock_wall_ms();
    process->tree.mark = supervisor_next_mark(whole_tree ? MARK_APP : MARK_SPARED);
    process->tree.keeper = keeper_pid();
    process->runtime = serves ? launch->runtime : RUNTIME_BINARY;
    process->cluster = serves && launch->cluster;
    process->env_hash = serves && config->env_file ? variables_hash(environment) : 0;
    instance->app->last_worker_id += process->cluster;
    if (process->cluster)
        FOR_EACH_INSTANCE (instance->app, other)
            held_ports_close(other);
    else if (!launch->holds_ports)
        held_ports_close(instance);
    if (serves && !process->cluster && instance->app->cluster)
        cluster_close_all(instance->app->cluster);

    int childs[END_COUNT] = {-1, -1, -1, -1};
    bool started = (!serves || app_socket_admit(instance, error)) &&
                   open_ends(instance, childs, error) && attach(instance, true, error) &&
                   execute(instance, environment, childs, error);
    for (int end = 0; end < END_COUNT; end++)
        fd_close(&childs[end]);
    return started;
}

void process_start(struct instance *instance)
{
    if (!prepare_plan(instance) || !prepare_logs(instance))
        return;
    struct error error;
    bool has_setup = instance_release(instance)->plan->launch.setup != NULL;
    if (!setup_is_done(instance, has_setup) ||
        (instance_runs_app(instance) && !app_socket_is_ready(instance, instance_release(instance))))
        return;
    instance->log_check = LOG_CHECK_NONE;
    if (!create(instance, &error))
        instance_command(instance, INPUT_SPAWN_FAILED, error.text);
}

void process_resume(struct instance *instance, const json_t *listeners, const json_t *channel)
{
    struct error ignored;
    /* Nobody is left to see the exec, which has as good as always happened. */
    if (!instance->life.run.executed && instance->process->tree.pid > 0)
        instance_apply(instance, INPUT_EXECUTED);
    attach(instance, false, &ignored);
    if (instance->process->channel)
        channel_restore(instance->process->channel, channel);
    if (instance->process->worker)
        worker_restore(instance->process->worker, listeners);
    if (instance->process->tree.pid > 0)
        begin_watching(instance);
}

void process_end(struct instance *instance)
{
    struct process *process = instance->process;
    spawn_forget(process->tree.pid);
    health_end(instance);
    sampler_end(instance);
    stop_forget(instance);
    held_ports_note_process_end(instance);
    instance_unindex_pid(instance);
    if (process->tree.pid > 0)
        pid_file_remove_soon(instance);
    cgroup_remove(process->tree.mark);
    if (process->worker)
        worker_leave(process->worker);
    if (process->channel) {
        channel_close(process->channel);
        process->ends[END_CHANNEL] = -1;
    }
    if (process->log) {
        const struct orphan_log pipes = {
            .release = process->release,
            .id = instance->id,
            .pipes = {process->ends[END_OUTPUT], process->ends[END_ERROR]},
            .identities = {process->end_identities[END_OUTPUT], process->end_identities[END_ERROR]},
        };
        log_capture_flush(process->log);
        orphan_log_keep(process->log, &pipes);
        process->ends[END_OUTPUT] = process->ends[END_ERROR] = -1;
    }
    for (int end = 0; end < END_COUNT; end++)
        fd_close(&process->ends[end]);
    ports_free(&process->ports);
    launch_plan_drop(process->plan);
    release_drop(process->release);
    free(process);
    instance->process = NULL;
}
