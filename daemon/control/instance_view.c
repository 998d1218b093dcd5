#include "daemon/control/instance_view.h"

#include "daemon/control/own_user.h"
#include "daemon/io/cluster/cluster.h"
#include "daemon/io/log/log.h"
#include "daemon/proc/exit_status.h"
#include "daemon/supervise/monitor/health.h"
#include "daemon/supervise/process/pid_file.h"
#include "daemon/supervise/process/process.h"
#include "daemon/supervise/traffic/app_socket.h"
#include "daemon/supervise/triggers/memory_limit.h"
#include "src/base/json_member.h"
#include "src/os/clock.h"
#include "src/os/path.h"

#include <sys/param.h>
#include <unistd.h>

#define EVENTS_SHOWN 20

static void write_tenths(struct buf *out, const char *name, int64_t tenths)
{
    member_int(out, name, tenths / 10);
    buf_add(out, (char[]){'.', (char)('0' + tenths % 10)}, 2);
}

static void write_ports(struct buf *out, const struct instance *instance)
{
    const struct process *process = instance->process;
    AUTO_STRLIST struct strlist labels = {0};
    char *shared = app_socket_label(instance->app);
    if (shared)
        strlist_add_owned(&labels, shared);
    if (process->worker)
        worker_add_labels(process->worker, &labels);
    /* The port behind the relay is pm's own affair. */
    if (process->private_port == 0)
        ports_add_labels(&process->ports, &labels);
    if (labels.count == 0)
        return;
    json_auto_t *array = json_from_strlist(&labels);
    member_json(out, "ports", array);
}

static void write_lag(struct buf *out, const struct process *process)
{
    int64_t unanswered = channel_unanswered_us(process->channel);
    int64_t lag = MAX(unanswered, channel_lag_us(process->channel));
    if (lag < 0)
        return;
    write_tenths(out, "lag", lag / 100);
    member_bool(out, "blocked", unanswered >= (int64_t)BLOCKED_AFTER_MS * 1000);
}

static void write_requests(struct buf *out, const struct request_counts *counts)
{
    if (counts->requests == 0)
        return;
    member_int(out, "requests", counts->requests);
    member_int(out, "client_errors", counts->client_errors);
    member_int(out, "server_errors", counts->server_errors);
    member_int(out, "request_time", counts->time);
}

static void write_process(struct buf *out, const struct instance *instance, const struct view *view)
{
    const struct process *process = instance->process;
    const struct run *run = &instance->life.run;
    if (run->main_alive) {
        member_int(out, "pid", process->tree.pid);
        member_int(out, "uptime", clock_steady_ms() - run->started_at);
    }
    if (view->usage) {
        write_tenths(out, "cpu", view->figures.cpu_tenths);
        member_int(out, "memory", view->figures.memory);
        if (view->detail)
            member_int(out, "cpu_time", view->figures.cpu_ms);
    }
    write_ports(out, instance);
    if (view->usage)
        write_requests(out, &process->relayed);
    if (view->usage && process_has_event_loop(process))
        write_lag(out, process);
    if (view->detail && process->worker)
        member_str(out, "cannot_move", worker_agent_problem(process->worker));
    if (process->health && (run->healthy || health_problem(instance)))
        member_str(out, "health", health_problem(instance) ? "unhealthy" : "healthy");
}

static void write_why_not_online(struct buf *out, const struct instance *instance)
{
    const struct lifecycle *life = &instance->life;
    const struct app *app = instance->app;
    if (life->phase == PHASE_QUEUED && instance->commanded && app->waits_for)
        member_str(out, "reason", app->waits_for);
    else if (life->phase != PHASE_STARTING || life->run.overdue)
        member_str(out, "reason", instance->reason);
    if (life->phase == PHASE_WAITING)
        member_int(out, "next_try", MAX(life->deadline - clock_steady_ms(), 0));
    else if (lifecycle_is_at_rest(life) && instance->enabled && app->cron_due > 0)
        member_int(out, "next_try", MAX(app->cron_due * 1000 - clock_wall_ms(), 0));
}

static void write_memory_restarts(struct buf *out, const struct instance *instance)
{
    struct memory_limit_status status = memory_limit_status(instance);
    if (status.restarts > 0)
        member_int(out, "memory_restarts", status.restarts);
    if (status.next_restart_at > 0)
        member_int(out, "next_memory_restart", MAX(status.next_restart_at - clock_steady_ms(), 0));
}

static void write_settings(struct buf *out, const struct release *release,
                           const struct launch_plan *plan)
{
    const struct app_config *config = &release->config;
    AUTO_FREE char *as_written = plan ? NULL : path_join(config->cwd, config->script);
    json_auto_t *settings = json_copy(release->spec);
    json_object_del(settings, "env");
    json_object_del(settings, "env_profile");
    member_json(out, "settings", settings);
    member_str(out, "script", plan ? plan->launch.script : as_written);
    member_str(out, "interpreter",
               plan                  ? plan->launch.interpreter
               : config->interpreter ? config->interpreter
                                     : "none");
    member_str(out, "cwd", release->config.cwd);
    member_str(out, "user", release->config.uid ? release->config.uid : own_user_name());
}

static void write_detail(struct buf *out, const struct instance *instance)
{
    const struct release *release = instance_release(instance);
    write_settings(out, release, instance_plan(instance));
    member_int(out, "instances", app_count(instance->app));
    if (instance->process && instance->process->runtime == RUNTIME_NODE)
        member_str(out, "runtime", "node");

    struct log_paths logs;
    log_paths_resolve(&logs, &release->config, instance->id);
    member_str(out, "out_log", logs.out);
    member_str(out, "error_log", logs.error);
    member_str(out, "combined_log", logs.both);
    log_paths_free(&logs);
    AUTO_FREE char *pid_file = pid_file_path(&release->config, instance->id);
    member_str(out, "pid_file", pid_file);

    member_int(out, "created_at", instance->created_at);
    if (instance->started_at > 0)
        member_int(out, "started_at", instance->started_at);
    member_int(out, "unstable_restarts", instance->life.short_runs);
    json_auto_t *ending = json_object();
    exit_status_put(ending, instance->life.exit_status);
    member_json(out, "exit_code", json_object_get(ending, "exit_code"));
    member_json(out, "exit_signal", json_object_get(ending, "exit_signal"));
}

static void write_events(struct buf *out, const struct instance *instance, const json_t *of_app)
{
    json_auto_t *recent = json_array();
    for (size_t i = json_array_size(of_app); i > 0 && json_array_size(recent) < EVENTS_SHOWN; i--) {
        json_t *event = json_array_get(of_app, i - 1);
        if (json_get_int(event, "id", instance->id) == instance->id)
            json_array_insert(recent, 0, event);
    }
    member_json(out, "events", recent);
}

void instance_view_write(struct buf *out, const struct instance *instance, const struct view *view)
{
    const struct process *process = instance->process;
    struct release *release = instance_release(instance);
    bool cluster = process ? process->cluster : release_is_cluster(release);
    buf_add_str(out, "{\"id\":");
    json_write_int(out, instance->id);
    member_str(out, "name", instance->app->name);
    member_str(out, "namespace", release->config.namespace);
    member_int(out, "index", instance->index);
    member_str(out, "status", lifecycle_status(&instance->life));
    member_str(out, "mode", cluster ? "cluster" : "fork");
    member_int(out, "restarts", instance->life.restarts);
    if (process)
        write_process(out, instance, view);
    write_why_not_online(out, instance);
    write_memory_restarts(out, instance);
    if (instance->dropped_log_bytes > 0)
        member_int(out, "dropped_log_bytes", instance->dropped_log_bytes);
    if (instance->app->watch_trigger)
        member_bool(out, "watching", true);
    if (view->detail)
        write_detail(out, instance);
    member_json(out, "env", view->env);
    if (view->events)
        write_events(out, instance, view->events);
    buf_add_char(out, '}');
}

void instance_view_write_all(struct buf *out, const struct intlist *ids)
{
    const char *separator = "";
    buf_add_char(out, '[');
    for (size_t i = 0; i < ids->count; i++) {
        const struct instance *instance = instance_by_id(ids->items[i]);
        if (!instance)
            continue;
        buf_add_str(out, separator);
        instance_view_write(out, instance, &(struct view){0});
        separator = ",";
    }
    buf_add_char(out, ']');
}
