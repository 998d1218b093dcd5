#include "daemon/decisions/lifecycle.h"

#include "daemon/decisions/backoff.h"

#include <string.h>
#include <sys/param.h>

#define UNKILLABLE_AFTER_MS 5000

struct step {
    struct lifecycle *life;
    const struct policy *policy;
    const struct input *input;
    unsigned reports;
};

static const struct {
    const char *status;
    bool has_process;
    bool running;
} phases[PHASE_COUNT] = {
    [PHASE_STOPPED] = {.status = "stopped"},
    [PHASE_ERRORED] = {.status = "errored"},
    [PHASE_WAITING] = {.status = "waiting restart"},
    [PHASE_QUEUED] = {.status = "launching"},
    [PHASE_STARTING] = {"launching", .has_process = true, .running = true},
    [PHASE_ONLINE] = {"online", .has_process = true, .running = true},
    [PHASE_LINGERING] = {"stopping", .has_process = true},
    [PHASE_DRAINING] = {"stopping", .has_process = true},
    [PHASE_STOPPING] = {"stopping", .has_process = true},
    [PHASE_KILLING] = {"stopping", .has_process = true},
};

bool lifecycle_is_at_rest(const struct lifecycle *life)
{
    return life->phase == PHASE_STOPPED || life->phase == PHASE_ERRORED;
}

bool lifecycle_has_process(const struct lifecycle *life)
{
    return phases[life->phase].has_process;
}

bool lifecycle_is_active(const struct lifecycle *life)
{
    return life->phase == PHASE_QUEUED || lifecycle_has_process(life);
}

bool lifecycle_is_running(const struct lifecycle *life)
{
    return phases[life->phase].running;
}

bool lifecycle_is_ending(const struct lifecycle *life)
{
    return lifecycle_has_process(life) && !lifecycle_is_running(life);
}

bool lifecycle_is_signalled(const struct lifecycle *life)
{
    return life->phase == PHASE_STOPPING || life->phase == PHASE_KILLING;
}

bool lifecycle_can_serve(const struct lifecycle *life)
{
    return life->phase == PHASE_ONLINE || life->phase == PHASE_LINGERING;
}

bool lifecycle_is_to_stop(const struct lifecycle *life)
{
    return life->goal == GOAL_STOP || life->goal == GOAL_REMOVE;
}

bool lifecycle_wants_to_run(const struct lifecycle *life)
{
    return !lifecycle_is_at_rest(life) && !lifecycle_is_to_stop(life);
}

const char *lifecycle_status(const struct lifecycle *life)
{
    return phases[life->phase].status;
}

static void enter(struct step *step, enum phase phase, enum action owed, int64_t deadline)
{
    step->life->phase = phase;
    step->life->owed = owed;
    step->life->deadline = deadline;
}

static void queue(struct step *step)
{
    step->life->goal = GOAL_RUN;
    enter(step, PHASE_QUEUED, ACTION_SPAWN, 0);
}

static void come_to_rest(struct step *step)
{
    enter(step, PHASE_STOPPED, step->life->goal == GOAL_REMOVE ? ACTION_FORGET : ACTION_NONE, 0);
}

static void begin_kill(struct step *step)
{
    enter(step, PHASE_KILLING, ACTION_KILL, step->input->now + UNKILLABLE_AFTER_MS);
}

static void begin_signal(struct step *step)
{
    enter(step, PHASE_STOPPING, ACTION_SIGNAL, step->input->now + step->policy->kill_timeout);
}

static void begin_drain(struct step *step)
{
    if (step->policy->drain_timeout > 0)
        enter(step, PHASE_DRAINING, ACTION_DRAIN, step->input->now + step->policy->drain_timeout);
    else
        begin_signal(step);
}

static bool needs_evidence(const struct policy *policy)
{
    return policy->wait_ready || policy->health_checked || policy->must_listen;
}

static int64_t ready_deadline(const struct step *step)
{
    const struct policy *policy = step->policy;
    int64_t wait = needs_evidence(policy) || !step->life->run.executed
                       ? policy->listen_timeout
                       : MIN(policy->min_uptime, MIN_UPTIME_CAP_MS);
    return step->life->run.started_at + wait;
}

static bool is_ready(const struct step *step)
{
    const struct run *run = &step->life->run;
    const struct policy *policy = step->policy;
    if (!run->executed)
        return false;
    if (!needs_evidence(policy))
        return run->listening || step->input->now >= ready_deadline(step);
    return (!policy->wait_ready || run->said_ready || (run->overdue && run->listening)) &&
           (!policy->health_checked || run->healthy) && (!policy->must_listen || run->listening);
}

static void check_ready(struct step *step)
{
    if (step->life->phase != PHASE_STARTING || !is_ready(step))
        return;
    step->reports |= REPORT_ONLINE;
    if (step->policy->wait_ready && !step->life->run.said_ready)
        step->reports |= REPORT_READY_ASSUMED;
    step->life->run.ready_at = step->input->now;
    enter(step, PHASE_ONLINE, ACTION_NONE, 0);
}

static void on_start(struct step *step)
{
    struct lifecycle *life = step->life;
    if (life->goal == GOAL_REMOVE || lifecycle_is_running(life))
        return;
    life->short_runs = 0;
    if (!lifecycle_has_process(life)) {
        queue(step);
        return;
    }
    life->goal = GOAL_RESTART;
    if (life->phase == PHASE_LINGERING)
        begin_drain(step);
}

static void on_restart(struct step *step)
{
    if (lifecycle_is_running(step->life)) {
        step->life->restarts++;
        begin_drain(step);
    }
    on_start(step);
}

static void on_stop(struct step *step)
{
    struct lifecycle *life = step->life;
    if (life->goal != GOAL_REMOVE)
        life->goal = step->input->kind == INPUT_REMOVE ? GOAL_REMOVE : GOAL_STOP;
    if (!lifecycle_has_process(life))
        come_to_rest(step);
    else if (lifecycle_is_running(life) && step->policy->has_dependents)
        enter(step, PHASE_LINGERING, ACTION_NONE, 0);
    else if (lifecycle_is_running(life))
        begin_drain(step);
}

static void on_reset(struct step *step)
{
    step->life->restarts = step->life->short_runs = 0;
}

static void on_performed(struct step *step)
{
    /* Its time runs from the signal, however long that had to wait its turn. */
    if (step->life->owed == ACTION_SIGNAL)
        begin_signal(step);
    else if (step->life->owed == ACTION_KILL)
        begin_kill(step);
    if (lifecycle_has_process(step->life))
        step->life->owed = ACTION_NONE;
}

static void on_spawned(struct step *step)
{
    if (step->life->phase != PHASE_QUEUED)
        return;
    step->life->run = (struct run){.started_at = step->input->now, .main_alive = true};
    enter(step, PHASE_STARTING, ACTION_NONE, ready_deadline(step));
}

static void retry_or_give_up(struct step *step)
{
    struct lifecycle *life = step->life;
    const struct policy *policy = step->policy;
    if (life->run.finished || !policy->autorestart) {
        step->reports |= life->run.finished ? 0 : REPORT_FAILED;
        come_to_rest(step);
        return;
    }
    step->reports |= REPORT_FAILED;
    bool never_ready = life->run.faulted && life->run.ready_at == 0;
    bool stable = life->run.started_at > 0 && !never_ready &&
                  life->run.ended_at - life->run.started_at >= policy->min_uptime;
    life->short_runs = stable ? 0 : life->short_runs + 1;
    if (policy->max_restarts >= 0 && life->short_runs >= policy->max_restarts) {
        enter(step, PHASE_ERRORED, ACTION_NONE, 0);
        return;
    }
    int64_t delay = backoff_delay(life->short_runs, policy->restart_delay, policy->backoff_first,
                                  step->input->random);
    if (delay > 0) {
        enter(step, PHASE_WAITING, ACTION_NONE, step->input->now + delay);
    } else {
        life->restarts++;
        queue(step);
    }
}

static void end_run(struct step *step)
{
    if (step->life->goal == GOAL_RUN)
        retry_or_give_up(step);
    else if (step->life->goal == GOAL_RESTART)
        queue(step);
    else
        come_to_rest(step);
}

static void on_spawn_undone(struct step *step)
{
    struct lifecycle *life = step->life;
    if (life->phase != PHASE_QUEUED && life->phase != PHASE_STARTING)
        return;
    life->run = (struct run){0};
    if (step->input->kind == INPUT_SPAWN_LOST)
        queue(step);
    else
        retry_or_give_up(step);
}

static void on_executed(struct step *step)
{
    step->life->run.executed = true;
    if (step->life->phase != PHASE_STARTING)
        return;
    step->life->run.overdue = false;
    step->life->deadline = ready_deadline(step);
    check_ready(step);
}

static void on_evidence(struct step *step)
{
    struct run *run = &step->life->run;
    if (!lifecycle_is_running(step->life))
        return;
    run->said_ready |= step->input->kind == INPUT_SAID_READY;
    run->listening |= step->input->kind == INPUT_LISTENING;
    run->healthy |= step->input->kind == INPUT_HEALTHY;
    check_ready(step);
}

static void on_fault(struct step *step)
{
    if (!lifecycle_is_running(step->life))
        return;
    step->life->run.faulted = true;
    step->life->run.healthy = false;
    /* A blocked event loop can neither drain nor run a signal handler. */
    if (step->input->kind == INPUT_HUNG)
        begin_kill(step);
    else
        begin_drain(step);
}

static void on_unneeded(struct step *step)
{
    if (step->life->phase == PHASE_LINGERING)
        begin_drain(step);
}

static void on_streaming(struct step *step)
{
    step->life->run.streaming |= step->life->phase == PHASE_DRAINING;
}

static void on_drained(struct step *step)
{
    if (step->life->phase == PHASE_DRAINING)
        begin_signal(step);
}

static void on_exited(struct step *step)
{
    struct lifecycle *life = step->life;
    const struct input *input = step->input;
    if (!life->run.main_alive)
        return;
    life->exit_status = input->exit_status;
    life->run.main_alive = false;
    life->run.ended_at = input->now;
    life->run.finished =
        lifecycle_is_running(life) &&
        (input->final_status || (input->exit_status == 0 && !step->policy->autorestart));
    if (!lifecycle_is_signalled(life))
        begin_signal(step);
}

static void on_tree_gone(struct step *step)
{
    if (lifecycle_has_process(step->life) && !step->life->run.main_alive)
        end_run(step);
}

static void on_hopeless(struct step *step)
{
    if (step->life->phase == PHASE_WAITING || step->life->phase == PHASE_QUEUED)
        enter(step, PHASE_ERRORED, ACTION_NONE, 0);
}

static void on_ready_deadline(struct step *step)
{
    step->life->deadline = 0;
    step->life->run.overdue = needs_evidence(step->policy) || !step->life->run.executed;
    check_ready(step);
    if (step->life->phase != PHASE_STARTING)
        return;
    if (!step->life->run.overdue) {
        step->life->deadline = ready_deadline(step);
        return;
    }
    step->reports |= REPORT_OVERDUE;
    if (step->policy->health_checked && !step->life->run.healthy)
        on_fault(step);
}

static void on_deadline(struct step *step)
{
    struct lifecycle *life = step->life;
    if (life->deadline == 0 || step->input->now < life->deadline)
        return;
    if (life->phase == PHASE_WAITING) {
        life->restarts++;
        queue(step);
    } else if (life->phase == PHASE_STARTING) {
        on_ready_deadline(step);
    } else if (life->phase == PHASE_DRAINING) {
        begin_signal(step);
    } else if (life->phase == PHASE_STOPPING) {
        step->reports |= REPORT_FORCED;
        begin_kill(step);
    } else {
        /* Stuck in the kernel, or run by another user. Only the main process is worth waiting for.
         */
        step->reports |= life->run.unkillable ? 0 : REPORT_UNKILLABLE;
        life->run.unkillable = true;
        begin_kill(step);
        on_tree_gone(step);
    }
}

unsigned lifecycle_step(struct lifecycle *life, const struct policy *policy,
                        const struct input *input)
{
    static void (*const handlers[INPUT_COUNT])(struct step *) = {
        [INPUT_START] = on_start,
        [INPUT_RESTART] = on_restart,
        [INPUT_STOP] = on_stop,
        [INPUT_REMOVE] = on_stop,
        [INPUT_RESET] = on_reset,
        [INPUT_PERFORMED] = on_performed,
        [INPUT_SPAWNED] = on_spawned,
        [INPUT_SPAWN_FAILED] = on_spawn_undone,
        [INPUT_SPAWN_LOST] = on_spawn_undone,
        [INPUT_EXECUTED] = on_executed,
        [INPUT_SAID_READY] = on_evidence,
        [INPUT_LISTENING] = on_evidence,
        [INPUT_HEALTHY] = on_evidence,
        [INPUT_UNHEALTHY] = on_fault,
        [INPUT_HUNG] = on_fault,
        [INPUT_UNNEEDED] = on_unneeded,
        [INPUT_STREAMING] = on_streaming,
        [INPUT_DRAINED] = on_drained,
        [INPUT_EXITED] = on_exited,
        [INPUT_TREE_GONE] = on_tree_gone,
        [INPUT_DEADLINE] = on_deadline,
        [INPUT_HOPELESS] = on_hopeless,
    };
    struct step step = {.life = life, .policy = policy, .input = input};
    handlers[input->kind](&step);
    return step.reports;
}
