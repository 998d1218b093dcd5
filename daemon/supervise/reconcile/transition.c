#include "daemon/supervise/reconcile/transition.h"

#include "daemon/proc/exit_status.h"
#include "daemon/supervise/dependencies/dependents.h"
#include "daemon/supervise/events/events.h"
#include "daemon/supervise/monitor/health.h"
#include "daemon/supervise/process/process.h"
#include "daemon/supervise/reconcile/reconcile.h"
#include "daemon/supervise/reconcile/reports.h"
#include "daemon/supervise/triggers/memory_limit.h"
#include "src/os/clock.h"

#include <sys/wait.h>

static const struct policy relay_policy = {
    .autorestart = true,
    .min_uptime = 1000,
    .max_restarts = -1,
    .listen_timeout = 30000,
    .kill_timeout = 1000,
};

static struct policy policy_of(const struct instance *instance)
{
    if (instance_program(instance) == PROGRAM_RELAY)
        return relay_policy;
    const struct app_config *config = &instance_release(instance)->config;
    const struct process *process = instance->process;
    bool serves = instance_program(instance) != PROGRAM_SETUP;
    bool relayed = process && process->private_port > 0;
    bool drains = relayed || (process && (process->worker || process->gave_port));
    return (struct policy){
        .autorestart = config->autorestart && !config->schedule && !roles[instance->role].on_trial,
        .min_uptime = config->min_uptime,
        .max_restarts = config->max_restarts,
        .restart_delay = MAX(config->restart_delay, memory_limit_start_delay(instance)),
        .backoff_first = config->exp_backoff_restart_delay,
        .wait_ready = serves && config->wait_ready,
        .health_checked = serves && health_is_configured(config),
        .must_listen = relayed || (roles[instance->role].on_trial && instance->must_listen),
        .listen_timeout = config->listen_timeout,
        .has_dependents = instance_is_listed(instance) && dependents_exist(instance->app),
        .drain_timeout = drains ? config->drain_timeout : 0,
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
    /* Whether it has really outlived its deadline is for stop.c to say, after a fresh look. */
    if (lifecycle_is_signalled(&instance->life))
        reconcile_instance(instance);
    else
        instance_apply(instance, INPUT_DEADLINE);
}

void instance_resume(struct instance *instance)
{
    timer_set(&instance->timer, instance->life.deadline, on_timer, instance);
    if (instance->life.owed != ACTION_NONE || awaits_tree(instance))
        reconcile_instance(instance);
    reconcile_app(instance->app);
}

/*
 * A process that is replaced at once is started from the same plan. After a pause or a setup step
 * the files are read again, and so is an env_file at every start.
 */
static void review_plan(const struct instance *instance)
{
    struct release *release = instance_release(instance);
    bool at_once = instance->life.phase == PHASE_QUEUED && !release->config.env_file;
    if (instance_program(instance) == PROGRAM_SETUP || (instance_is_listed(instance) && !at_once))
        release_expire_plan(release);
}

static void step(struct instance *instance, struct input input)
{
    struct policy policy = policy_of(instance);
    input.now = clock_steady_ms();
    input.random = (uint32_t)random();
    unsigned reports = lifecycle_step(&instance->life, &policy, &input);
    /* A successor that finishes has not replaced anything. */
    if (input.kind == INPUT_TREE_GONE && roles[instance->role].on_trial &&
        instance->life.goal == GOAL_RUN)
        reports |= REPORT_FAILED;
    if (input.kind == INPUT_REMOVE)
        instance->app->count = 0;
    bool hopeless = reports_tell(instance, reports);
    bool ended = instance->process && !lifecycle_has_process(&instance->life);
    if (ended || input.kind == INPUT_SPAWN_FAILED)
        review_plan(instance);
    if (ended)
        process_end(instance);
    if (hopeless)
        lifecycle_step(&instance->life, &policy, &(struct input){.kind = INPUT_HOPELESS});

    instance_changed(instance);
    if (input.kind == INPUT_PERFORMED)
        reconcile_soon();
    else
        instance_resume(instance);
}

void instance_apply(struct instance *instance, enum input_kind kind)
{
    step(instance, (struct input){.kind = kind});
}

void instance_command(struct instance *instance, enum input_kind kind, const char *why)
{
    bool running = lifecycle_is_running(&instance->life);
    bool stops = kind == INPUT_STOP || kind == INPUT_REMOVE;
    if (kind == INPUT_SPAWN_FAILED) {
        event_emit(instance->app, instance, EVENT_ERRORED, "%s", why);
        instance_set_reason(instance, why);
    } else if (running ? kind != INPUT_START : stops && lifecycle_wants_to_run(&instance->life)) {
        event_emit(instance->app, instance, EVENT_STOP, "%s", why);
        instance_set_reason(instance, why);
    }
    instance_apply(instance, kind);
}

static bool is_final(const struct instance *instance, int status)
{
    if (instance_program(instance) == PROGRAM_SETUP)
        return status == 0;
    const json_t *codes = instance_release(instance)->config.stop_exit_codes;
    bool has_code = instance_is_listed(instance) && status >= 0 && WIFEXITED(status);
    for (size_t i = 0; has_code && i < json_array_size(codes); i++)
        if (json_integer_value(json_array_get(codes, i)) == WEXITSTATUS(status))
            return true;
    return false;
}

void instance_note_exit(struct instance *instance, int status)
{
    bool unasked = !lifecycle_is_ending(&instance->life);
    AUTO_FREE char *how = exit_status_text(status);
    if (unasked)
        instance_set_reason(instance, how);
    instance_unindex_pid(instance);
    instance->process->tree.main_alive = false;
    step(instance, (struct input){INPUT_EXITED, .exit_status = status,
                                  .final_status = is_final(instance, status)});
    event_emit(instance->app, instance, EVENT_EXIT, "%s (%s)", how,
               unasked || !instance->reason ? "not by pm" : instance->reason);
}
