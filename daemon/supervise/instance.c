#include "daemon/supervise/instance.h"

#include "daemon/proc/exit_status.h"
#include "daemon/supervise/events.h"
#include "daemon/supervise/health.h"
#include "daemon/supervise/process.h"
#include "daemon/supervise/reports.h"
#include "daemon/supervise/settle.h"
#include "src/os/clock.h"

#include <sys/param.h>
#include <sys/wait.h>

#define SWEEP_DELAY_MAX_MS 50

static const struct policy relay_policy = {
    .autorestart = true,
    .min_uptime = 1000,
    .max_restarts = -1,
    .kill_timeout = 1000,
};

static struct policy policy_of(const struct instance *instance)
{
    if (instance->role == ROLE_RELAY)
        return relay_policy;
    const struct app_config *config = &instance_release(instance)->config;
    const struct process *process = instance->process;
    bool serves = instance->role != ROLE_SETUP;
    bool relayed = process && process->private_port > 0;
    return (struct policy){
        .autorestart = config->autorestart && !config->schedule && instance->role != ROLE_SUCCESSOR,
        .min_uptime = config->min_uptime,
        .max_restarts = config->max_restarts,
        .restart_delay = config->restart_delay,
        .backoff_first = config->exp_backoff_restart_delay,
        .wait_ready = serves && config->wait_ready,
        .health_checked = serves && health_is_configured(config),
        .must_listen = relayed || (instance->role == ROLE_SUCCESSOR && instance->must_listen),
        .listen_timeout = config->listen_timeout,
        .has_dependents = instance->role == ROLE_PRIMARY && releases_have_dependencies(),
        .drain_timeout = relayed || (process && process->worker) ? config->drain_timeout : 0,
        .kill_timeout = config->kill_timeout,
    };
}

static bool awaits_tree(const struct instance *instance)
{
    return lifecycle_has_process(&instance->life) && !instance->life.run.main_alive;
}

static void on_timer(void *data)
{
    struct instance *instance = data;
    if (awaits_tree(instance))
        settle_instance(instance);
    instance_apply(instance, EVENT_DEADLINE);
}

void instance_sweep_later(struct instance *instance)
{
    int *delay = &instance->process->sweep_delay;
    *delay = MIN(*delay * 2 + 1, SWEEP_DELAY_MAX_MS);
    timer_set(&instance->timer, MIN(clock_steady_ms() + *delay, instance->life.deadline), on_timer,
              instance);
}

void instance_resume(struct instance *instance)
{
    timer_set(&instance->timer, instance->life.deadline, on_timer, instance);
    if (instance->life.owed != ACTION_NONE || awaits_tree(instance))
        settle_instance(instance);
    settle_app(instance->app);
}

static void step(struct instance *instance, struct input input)
{
    struct policy policy = policy_of(instance);
    input.now = clock_steady_ms();
    input.random = (uint32_t)random();
    unsigned reports = lifecycle_step(&instance->life, &policy, &input);
    /* A successor that finishes has not replaced anything. */
    if (input.event == EVENT_TREE_GONE && instance->role == ROLE_SUCCESSOR &&
        instance->life.goal == GOAL_RUN)
        reports |= REPORT_FAILED;
    if (input.event == EVENT_REMOVE)
        instance->app->count = 0;
    bool hopeless = reports_tell(instance, reports);
    if (instance->process && !lifecycle_has_process(&instance->life))
        process_end(instance);
    if (hopeless)
        lifecycle_step(&instance->life, &policy, &(struct input){.event = EVENT_HOPELESS});

    instance_mark_unsaved(instance);
    if (input.event == EVENT_PERFORMED)
        settle_soon();
    else
        instance_resume(instance);
}

void instance_apply(struct instance *instance, enum event event)
{
    step(instance, (struct input){.event = event});
}

void instance_command(struct instance *instance, enum event event, const char *why)
{
    bool running = lifecycle_is_running(&instance->life);
    bool stops = event == EVENT_STOP || event == EVENT_REMOVE;
    if (event == EVENT_SPAWN_FAILED) {
        event_emit(instance->app, instance, "errored", "%s", why);
        instance_set_reason(instance, why);
    } else if (running ? event != EVENT_START : stops && lifecycle_wants_to_run(&instance->life)) {
        event_emit(instance->app, instance, "stop", "%s", why);
        instance_set_reason(instance, why);
    }
    instance_apply(instance, event);
}

static bool is_final(const struct instance *instance, int status)
{
    if (instance->role == ROLE_SETUP)
        return status == 0;
    const json_t *codes = instance_release(instance)->config.stop_exit_codes;
    bool has_code = instance->role == ROLE_PRIMARY && status >= 0 && WIFEXITED(status);
    for (size_t i = 0; has_code && i < json_array_size(codes); i++)
        if (json_integer_value(json_array_get(codes, i)) == WEXITSTATUS(status))
            return true;
    return false;
}

void instance_note_exit(struct instance *instance, int status)
{
    bool unasked = instance->life.phase <= PHASE_ONLINE;
    AUTO_FREE char *how = exit_status_text(status);
    if (unasked)
        instance_set_reason(instance, how);
    instance_unindex_pid(instance);
    instance->process->tree.main_alive = false;
    step(instance, (struct input){EVENT_EXITED, .exit_status = status,
                                  .final_status = is_final(instance, status)});
    event_emit(instance->app, instance, "exit", "%s (%s)", how,
               unasked || !instance->reason ? "not by pm" : instance->reason);
}
