#include "daemon/supervise/monitor/health.h"

#include "daemon/io/cluster/cluster.h"
#include "daemon/io/health/probe.h"
#include "daemon/keeper/descriptors.h"
#include "daemon/proc/subprocess.h"
#include "daemon/supervise/events/events.h"
#include "daemon/supervise/process/variables.h"
#include "daemon/supervise/reconcile/transition.h"
#include "daemon/supervise/traffic/app_socket.h"
#include "src/os/clock.h"
#include "src/os/file.h"
#include "src/os/path.h"
#include "src/os/unix_socket.h"

#include <sys/param.h>
#include <sys/socket.h>

/* While it starts, somebody is waiting. */
#define STARTING_INTERVAL_MS 200

struct health {
    struct timer *timer;
    struct probe *probe;
    struct subprocess *subprocess;
    int failures;
    char *problem;
};

bool health_is_configured(const struct app_config *config)
{
    return config->health_check.url || config->health_check.tcp || config->health_check.command;
}

static const struct health_config *check_of(const struct instance *instance)
{
    return &instance->process->release->config.health_check;
}

static void run_check(void *data);

static void schedule(struct instance *instance)
{
    int64_t interval = check_of(instance)->interval;
    if (instance->life.phase == PHASE_STARTING)
        interval = MIN(interval, STARTING_INTERVAL_MS);
    if (!lifecycle_is_ending(&instance->life))
        timer_set(&instance->process->health->timer, clock_steady_ms() + interval, run_check,
                  instance);
}

/* While it boots, an answer may come from another program, on the port that it will fail to get. */
static bool could_be_a_stranger(const struct instance *instance)
{
    const struct app_config *config = &instance->process->release->config;
    int64_t age = clock_steady_ms() - instance->life.run.started_at;
    return !config->health_check.command && !config->listen && !instance->life.run.listening &&
           age < MIN(config->min_uptime, MIN_UPTIME_CAP_MS);
}

static void on_result(void *data, const char *problem)
{
    struct instance *instance = data;
    struct health *health = instance->process->health;
    health->probe = NULL;
    health->subprocess = NULL;
    if (lifecycle_is_ending(&instance->life))
        return;
    free(health->problem);
    health->problem = problem ? xstrdup(problem) : NULL;
    health->failures = problem && instance->life.phase == PHASE_ONLINE ? health->failures + 1 : 0;
    if (!problem && !instance->life.run.healthy && !could_be_a_stranger(instance)) {
        event_emit(instance->app, instance, EVENT_HEALTHY, "passed its health check");
        instance_apply(instance, INPUT_HEALTHY);
    } else if (health->failures >= MAX(check_of(instance)->retries, 1)) {
        AUTO_FREE char *why =
            xasprintf("failed its health check %d times: %s", health->failures, problem);
        event_emit(instance->app, instance, EVENT_UNHEALTHY, "%s", why);
        instance_command(instance, INPUT_UNHEALTHY, why);
    }
    schedule(instance);
}

static void on_command_done(void *instance, int status, const char *said)
{
    AUTO_FREE char *how = subprocess_outcome(status, said);
    AUTO_FREE char *problem = xasprintf("the command %s", how);
    on_result(instance, status == 0 ? NULL : problem);
}

static bool start_command(struct instance *instance, struct error *error)
{
    const struct app_config *config = &instance->process->release->config;
    json_auto_t *environment = variables_of(instance);
    struct credentials credentials;
    if (!credentials_resolve(&credentials, config->uid, config->gid, error))
        return false;
    AUTO_STRLIST struct strlist envp = {0};
    variables_to_list(environment, &envp);
    strlist_add_owned(&envp, xasprintf("pm_pid=%d", instance->process->tree.pid));
    struct spawn spawn = {
        .program = "/bin/sh",
        .argv = (char *const[]){"sh", "-c", (char *)config->health_check.command, NULL},
        .envp = envp.items,
        .folder = config->cwd,
        .fds = {FD_NULL, FD_NULL, SUBPROCESS_CAPTURE},
        .fd_count = 3,
        .credentials = &credentials,
        .umask = (int)config->umask,
    };
    instance->process->health->subprocess =
        subprocess_run(&spawn, config->health_check.timeout, on_command_done, instance, error);
    credentials_free(&credentials);
    return instance->process->health->subprocess != NULL;
}

/* For an app that listens on a Unix socket and no port. */
static int connect_by_path(const struct instance *instance)
{
    AUTO_STRLIST struct strlist paths = {0};
    char *shared = app_socket_label(instance->app);
    if (shared)
        strlist_add_owned(&paths, shared);
    ports_add_labels(&instance->process->ports, &paths);
    int fd = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);
    for (size_t i = 0; i < paths.count; i++) {
        AUTO_FREE char *path = path_join(instance->process->release->config.cwd, paths.items[i]);
        if (unix_socket_connect(fd, path))
            return fd;
    }
    fd_close(&fd);
    return -1;
}

/* Behind a shared port, the check must reach this instance and no other. */
static bool start_probe(struct instance *instance, struct error *error)
{
    struct process *process = instance->process;
    int port = probe_port(check_of(instance)), shared = app_socket_port(instance->app);
    int connection = process->worker ? worker_connect(process->worker, port) : -1;
    if (process->worker && connection < 0 && cluster_has_port(instance->app->cluster, port))
        return fail(error, "it does not listen");
    if (port == 0 || port == shared)
        port = process->private_port ? process->private_port : shared;
    if (port == 0 && connection < 0) {
        ports_refresh();
        tree_forget_orphans();
        ports_scan(&process->ports, &process->tree);
        port = ports_first_tcp(&process->ports);
        connection = port == 0 ? connect_by_path(instance) : -1;
        if (port == 0 && connection < 0)
            return fail(error, "it does not listen");
    }
    process->health->probe =
        probe_start(uv_default_loop(), check_of(instance), connection, port, on_result, instance);
    return true;
}

static void run_check(void *data)
{
    struct instance *instance = data;
    struct error error;
    if (!lifecycle_is_ending(&instance->life) &&
        !(check_of(instance)->command ? start_command : start_probe)(instance, &error))
        on_result(instance, error.text);
}

void health_begin(struct instance *instance)
{
    if (!instance_runs_app(instance) || !health_is_configured(&instance->process->release->config))
        return;
    instance->process->health = xcalloc(1, sizeof(struct health));
    schedule(instance);
}

void health_end(struct instance *instance)
{
    struct health *health = instance->process->health;
    if (!health)
        return;
    timer_cancel(&health->timer);
    if (health->probe)
        probe_cancel(health->probe);
    if (health->subprocess)
        subprocess_cancel(health->subprocess);
    free(health->problem);
    free(health);
    instance->process->health = NULL;
}

const char *health_problem(const struct instance *instance)
{
    const struct process *process = instance->process;
    return process && process->health ? process->health->problem : NULL;
}
