#include "daemon/supervise/monitor/health.h"

#include "daemon/decisions/health_verdict.h"
#include "daemon/io/cluster/cluster.h"
#include "daemon/io/health/probe.h"
#include "daemon/keeper/descriptors.h"
#include "daemon/proc/rlimits.h"
#include "daemon/proc/subprocess.h"
#include "daemon/supervise/events/events.h"
#include "daemon/supervise/process/variables.h"
#include "daemon/supervise/reconcile/reconcile.h"
#include "daemon/supervise/reconcile/transition.h"
#include "daemon/supervise/traffic/app_socket.h"
#include "src/os/clock.h"
#include "src/os/file.h"
#include "src/os/path.h"

#include <inttypes.h>

struct health {
    struct timer *timer; /* for the next check, or for the timeout while `awaits_lookup` */
    struct credentials credentials;
    bool has_credentials;
    /* One that outlasts its check is kept for the next, so that only one thread can hang. */
    struct lookup *lookup;
    bool awaits_lookup;
    struct probe_target target;
    struct probe *probe;
    struct subprocess *subprocess;
    char *problem;
};

bool health_is_configured(const struct app_config *config)
{
    return config->health_check.url || config->health_check.tcp || config->health_check.command;
}

static const struct app_config *config_of(const struct instance *instance)
{
    return &instance->process->release->config;
}

static struct health_policy policy_of(const struct instance *instance)
{
    const struct app_config *config = config_of(instance);
    return (struct health_policy){
        .interval = config->health_check.interval,
        .retries = config->health_check.retries,
        .min_uptime = config->min_uptime,
        .reaches_only_the_app = config->health_check.command || config->listen,
    };
}

static void run_check(void *data);

static void schedule(struct instance *instance)
{
    struct health_policy policy = policy_of(instance);
    timer_set(&instance->process->health->timer,
              health_next_check(&instance->life, &policy, clock_steady_ms()), run_check, instance);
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
    struct health_policy policy = policy_of(instance);
    int *failures = &instance->process->health_failures, before = *failures;
    enum health_verdict verdict =
        health_judge(failures, !problem, &instance->life, &policy, clock_steady_ms());
    if (*failures != before) {
        instance_changed(instance);
        reconcile_soon();
    }
    if (verdict == VERDICT_HEALTHY) {
        event_emit(instance->app, instance, EVENT_HEALTHY, "passed its health check");
        instance_apply(instance, INPUT_HEALTHY);
    } else if (verdict == VERDICT_UNHEALTHY) {
        AUTO_FREE char *why = xasprintf("failed its health check %d times: %s", *failures, problem);
        event_emit(instance->app, instance, EVENT_UNHEALTHY, "%s", why);
        instance_command(instance, INPUT_UNHEALTHY, why);
    }
    schedule(instance);
}

static void on_command_done(void *instance, int status, const char *last_line)
{
    AUTO_FREE char *how = subprocess_outcome(status, last_line);
    AUTO_FREE char *problem = xasprintf("the command %s", how);
    on_result(instance, status == 0 ? NULL : problem);
}

static void start_command(struct instance *instance)
{
    const struct app_config *config = config_of(instance);
    struct health *health = instance->process->health;
    json_auto_t *environment = variables_of(instance);
    AUTO_STRLIST struct strlist envp = {0};
    variables_to_list(environment, &envp);
    strlist_add_owned(&envp, xasprintf("pm_pid=%d", instance->process->tree.pid));
    struct spawn_limit limits[RLIM_NLIMITS];
    size_t limit_count = rlimits_read(config->rlimits, limits);
    struct spawn spawn = {
        .program = "/bin/sh",
        .argv = (char *const[]){"sh", "-c", (char *)config->health_check.command, NULL},
        .envp = envp.items,
        .folder = config->cwd,
        .fds = {FD_NULL, FD_NULL, SUBPROCESS_CAPTURE},
        .fd_count = 3,
        .credentials = &health->credentials,
        .limits = limits,
        .limit_count = limit_count,
        .umask = (int)config->umask,
        .nice = (int)config->nice,
    };
    struct error error;
    health->subprocess =
        subprocess_run(&spawn, config->health_check.timeout, on_command_done, instance, &error);
    if (!health->subprocess)
        on_result(instance, error.text);
}

static void start_probe(struct instance *instance)
{
    struct health *health = instance->process->health;
    health->probe =
        probe_start(&config_of(instance)->health_check, &health->target, on_result, instance);
}

static void on_lookup_timeout(void *data)
{
    struct instance *instance = data;
    struct health *health = instance->process->health;
    health->awaits_lookup = false;
    AUTO_FREE char *problem =
        xasprintf("cannot %s in %" PRId64 " ms", lookup_purpose(health->lookup),
                  config_of(instance)->health_check.timeout);
    on_result(instance, problem);
}

static void await_lookup(struct instance *instance, struct lookup *lookup)
{
    struct health *health = instance->process->health;
    health->lookup = lookup;
    health->awaits_lookup = true;
    timer_set(&health->timer, health->target.began_at + config_of(instance)->health_check.timeout,
              on_lookup_timeout, instance);
}

/* Returns whether there is a check to go on with. */
static bool end_lookup(struct instance *instance, const char *problem)
{
    struct health *health = instance->process->health;
    health->lookup = NULL;
    if (!health->awaits_lookup)
        return false;
    health->awaits_lookup = false;
    timer_cancel(&health->timer);
    if (problem)
        on_result(instance, problem);
    return !problem;
}

static void on_user_found(void *data, const struct lookup_result *result, const char *problem)
{
    struct instance *instance = data;
    struct health *health = instance->process->health;
    health->has_credentials = !problem;
    if (!problem)
        credentials_copy(&health->credentials, &result->credentials);
    if (end_lookup(instance, problem))
        run_check(instance);
}

static void on_server_found(void *data, const struct lookup_result *result, const char *problem)
{
    struct instance *instance = data;
    struct probe_target *target = &instance->process->health->target;
    target->addresses = result->addresses;
    target->connection = result->connection;
    if (end_lookup(instance, problem))
        start_probe(instance);
    else
        fd_close(&target->connection);
}

/* For an app that listens on a Unix socket and no port. */
static void connect_by_path(struct instance *instance)
{
    AUTO_STRLIST struct strlist labels = {0}, paths = {0};
    char *shared = app_socket_label(instance->app);
    if (shared)
        strlist_add_owned(&labels, shared);
    ports_add_labels(&instance->process->ports, &labels);
    for (size_t i = 0; i < labels.count; i++)
        strlist_add_owned(&paths, path_join(config_of(instance)->cwd, labels.items[i]));
    if (paths.count == 0)
        on_result(instance, "it does not listen");
    else
        await_lookup(instance, lookup_socket(&paths, &instance->process->health->credentials,
                                             on_server_found, instance));
}

/* Behind a shared port, the check must reach this instance and no other. */
static void find_server(struct instance *instance)
{
    struct process *process = instance->process;
    struct probe_target *target = &process->health->target;
    struct endpoint server = probe_server(&config_of(instance)->health_check);
    target->connection = process->worker ? worker_connect(process->worker, server.port) : -1;
    bool is_connected = target->connection >= 0;
    if (process->worker && !is_connected && cluster_has_port(instance->app->cluster, server.port)) {
        on_result(instance, "it does not listen");
        return;
    }
    int shared = app_socket_port(instance->app);
    target->port = server.port;
    if (target->port == 0 || target->port == shared)
        target->port = process->private_port ? process->private_port : shared;
    target->proxy_protocol = process->private_port > 0 && target->port == process->private_port &&
                             config_of(instance)->proxy_protocol;
    if (target->port == 0 && !is_connected) {
        ports_refresh();
        ports_scan(&process->ports, &process->tree);
        target->port = ports_first_tcp(&process->ports);
    }
    if (target->port == 0 && !is_connected)
        connect_by_path(instance);
    else if (is_connected || lookup_knows_host(server.host, &target->addresses))
        start_probe(instance);
    else
        await_lookup(instance, lookup_host(server.host, on_server_found, instance));
}

static void run_check(void *data)
{
    struct instance *instance = data;
    struct health *health = instance->process->health;
    const struct app_config *config = config_of(instance);
    if (lifecycle_is_ending(&instance->life))
        return;
    health->target.began_at = clock_steady_ms();
    if (health->lookup)
        await_lookup(instance, health->lookup);
    else if (!health->has_credentials && (config->uid || config->gid))
        await_lookup(instance, lookup_user(config->uid, config->gid, on_user_found, instance));
    else if (config->health_check.command)
        start_command(instance);
    else
        find_server(instance);
}

void health_begin(struct instance *instance)
{
    if (!instance_runs_app(instance) || !health_is_configured(config_of(instance)))
        return;
    struct health *health = instance->process->health = xcalloc(1, sizeof *health);
    health->target.credentials = &health->credentials;
    /* The journal has the count, but not the text. */
    if (instance->process->health_failures > 0)
        health->problem = xstrdup("its last check failed");
    schedule(instance);
}

void health_end(struct instance *instance)
{
    struct health *health = instance->process->health;
    if (!health)
        return;
    timer_cancel(&health->timer);
    if (health->lookup)
        lookup_abandon(health->lookup);
    if (health->probe)
        probe_cancel(health->probe);
    if (health->subprocess)
        subprocess_cancel(health->subprocess);
    credentials_free(&health->credentials);
    free(health->problem);
    free(health);
    instance->process->health = NULL;
}

const char *health_problem(const struct instance *instance)
{
    const struct process *process = instance->process;
    return process && process->health ? process->health->problem : NULL;
}
