#include "daemon/core/lifecycle.h"

#include "daemon/core/backoff.h"

#include <sys/param.h>

#define UNKILLABLE_AFTER_MS 5000

struct step {
    struct lifecycle *life;
    const struct policy *policy;
    const struct input *input;
    unsigned reports;
};

bool lifecycle_has_process(const struct lifecycle *life)
{
    return life->phase >= PHASE_STARTING;
}

bool lifecycle_wants_to_run(const struct lifecycle *life)
{
    return life->phase >= PHASE_WAITING && life->goal <= GOAL_RESTART;
}

const char *lifecycle_status(const struct lifecycle *life)
{
    static const char *const words[] = {
        [PHASE_STOPPED] = "stopped",         [PHASE_ERRORED] = "errored",
        [PHASE_WAITING] = "waiting restart", [PHASE_QUEUED] = "launching",
        [PHASE_STARTING] = "launching",      [PHASE_ONLINE] = "online",
        [PHASE_LINGERING] = "stopping",      [PHASE_DRAINING] = "stopping",
        [PHASE_STOPPING] = "stopping",       [PHASE_KILLING] = "stopping",
    };
    return words[life->phase];
}

static void enter(struct step *step, enum phase phase, enum action owed, int64_t deadline)
{
    step->life->phase = phase;
    step->life->owed = owed;
    step->life->deadline = deadline;
}

bool lifecycle_is_running(const struct lifecycle *life)
{
    return life->phase == PHASE_STARTING || life->phase == PHASE_ONLINE;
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
    int64_t wait =
        needs_evidence(policy) ? policy->listen_timeout : MIN(policy->min_uptime, SETTLE_CAP_MS);
    return step->life->run.started_at + wait;
}

static bool is_ready(const struct step *step)
{
    const struct run *run = &step->life->run;
    const struct policy *policy = step->policy;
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
        life->goal = step->input->event == EVENT_REMOVE ? GOAL_REMOVE : GOAL_STOP;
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
    if (step->input->event == EVENT_SPAWN_LOST)
        queue(step);
    else
        retry_or_give_up(step);
}

static void on_evidence(struct step *step)
{
    struct run *run = &step->life->run;
    if (!lifecycle_is_running(step->life))
        return;
    run->said_ready |= step->input->event == EVENT_SAID_READY;
    run->listening |= step->input->event == EVENT_LISTENING;
    run->healthy |= step->input->event == EVENT_HEALTHY;
    check_ready(step);
}

static void on_fault(struct step *step)
{
    if (!lifecycle_is_running(step->life))
        return;
    step->life->run.faulted = true;
    step->life->run.healthy = false;
    /* A blocked event loop can neither drain nor run a signal handler. */
    if (step->input->event == EVENT_HUNG)
        begin_kill(step);
    else
        begin_drain(step);
}

static void on_unneeded(struct step *step)
{
    if (step->life->phase == PHASE_LINGERING)
        begin_drain(step);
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
    if (life->phase < PHASE_STOPPING)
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
    step->life->run.overdue = needs_evidence(step->policy);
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
        step->reports |= REPORT_UNKILLABLE;
        begin_kill(step);
        on_tree_gone(step);
    }
}

unsigned lifecycle_step(struct lifecycle *life, const struct policy *policy,
                        const struct input *input)
{
    static void (*const handlers[EVENT_COUNT])(struct step *) = {
        [EVENT_START] = on_start,
        [EVENT_RESTART] = on_restart,
        [EVENT_STOP] = on_stop,
        [EVENT_REMOVE] = on_stop,
        [EVENT_RESET] = on_reset,
        [EVENT_PERFORMED] = on_performed,
        [EVENT_SPAWNED] = on_spawned,
        [EVENT_SPAWN_FAILED] = on_spawn_undone,
        [EVENT_SPAWN_LOST] = on_spawn_undone,
        [EVENT_SAID_READY] = on_evidence,
        [EVENT_LISTENING] = on_evidence,
        [EVENT_HEALTHY] = on_evidence,
        [EVENT_UNHEALTHY] = on_fault,
        [EVENT_HUNG] = on_fault,
        [EVENT_UNNEEDED] = on_unneeded,
        [EVENT_DRAINED] = on_drained,
        [EVENT_EXITED] = on_exited,
        [EVENT_TREE_GONE] = on_tree_gone,
        [EVENT_DEADLINE] = on_deadline,
        [EVENT_HOPELESS] = on_hopeless,
    };
    struct step step = {.life = life, .policy = policy, .input = input};
    handlers[input->event](&step);
    return step.reports;
}
