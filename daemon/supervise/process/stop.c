#include "daemon/supervise/process/stop.h"

#include "daemon/io/cluster/cluster.h"
#include "daemon/proc/orphans.h"
#include "daemon/proc/reaper.h"
#include "daemon/proc/stop_targets.h"
#include "daemon/supervise/reconcile/reconcile.h"
#include "daemon/supervise/reconcile/transition.h"
#include "daemon/supervise/traffic/app_socket.h"
#include "daemon/supervise/traffic/held_ports.h"
#include "daemon/supervise/traffic/summary.h"
#include "src/os/clock.h"

#include <signal.h>
#include <sys/param.h>

/* Only the main process's exit is reported, so the others are polled for. */
#define POLL_MAX_MS 50
/* The main process is too, rarely, in case the keeper is stopped. */
#define MAIN_POLL_MS 250
/* For a pipeline to end by itself, and for processes whose turn came late to exit. */
#define GRACE_MS 1000
#define REPEAT_AFTER_MS 2000

struct stop {
    struct stop_targets targets;
    enum stop_turn turn;
    bool signalled;    /* this turn has had the signal */
    int64_t turn_at;   /* when it had it, or else when it came */
    int64_t repeat_at; /* the last daemon died around the first signal, which may be unsent */
    int poll_ms;
    struct timer *timer;
};

static bool spares_descendants(const struct process *process)
{
    return mark_matches(process->tree.mark, supervisor.token, MARK_SPARED);
}

static int stop_signal(const struct instance *instance)
{
    return instance_runs_app(instance) ? (int)instance->process->release->config.kill_signal
                                       : SIGTERM;
}

/* Never more than half of kill_timeout. */
static int64_t short_wait(const struct instance *instance, int64_t most_ms)
{
    return MIN(instance->process->release->config.kill_timeout / 2, most_ms);
}

static void signal_all(const struct process *process, int signal)
{
    if (!spares_descendants(process))
        tree_signal(&process->tree, signal);
    else if (tree_signal_main(&process->tree, signal))
        tree_signal_main(&process->tree, SIGCONT);
}

static bool send_shutdown_message(const struct instance *instance)
{
    const struct process *process = instance->process;
    return instance_runs_app(instance) && process->release->config.shutdown_with_message &&
           process->tree.main_alive && process->channel &&
           channel_send(process->channel, "\"shutdown\"\n", -1);
}

static void set_turn(struct instance *instance, enum stop_turn turn, bool signalled)
{
    struct stop *stop = instance->process->stop;
    stop->turn = turn;
    stop->signalled = signalled;
    stop->turn_at = clock_steady_ms();
    stop->poll_ms = 0;
    instance_changed(instance);
}

/* False if it has to wait. */
static bool ask_to_stop(struct instance *instance)
{
    const struct process *process = instance->process;
    struct stop *stop = process->stop;
    int signal = stop_signal(instance);
    bool spares = spares_descendants(process);
    if (stop->repeat_at == 0) {
        if (!spares)
            stop_targets_make(&stop->targets, &process->tree, signal);
        set_turn(instance, spares ? TURN_REST : TURN_SERVER, true);
        supervisor.hooks->commit();
    } else if (clock_steady_ms() < stop->repeat_at &&
               (spares || stop_targets_is_running(&stop->targets, TURN_SERVER))) {
        return false;
    }
    if (send_shutdown_message(instance))
        return true;
    stop_targets_pause_shells(&stop->targets);
    if (spares)
        signal_all(process, signal);
    else
        stop_targets_signal(&stop->targets, TURN_SERVER, signal);
    return true;
}

/* Moves on from each turn whose processes have exited, and signals the next. */
static void take_turns(struct instance *instance)
{
    const struct process *process = instance->process;
    struct stop *stop = process->stop;
    int signal = stop_signal(instance);
    while (stop->turn != TURN_REST && !stop_targets_is_running(&stop->targets, stop->turn)) {
        set_turn(instance, stop->turn + 1, false);
        /* Only the exit of a main process invalidates by itself. */
        if (stop->turn == TURN_REST &&
            (process->tree.main_alive || !stop_targets_is_only(&stop->targets, process->tree.pid)))
            orphans_invalidate(process->tree.pid);
    }
    if (stop->signalled)
        return;
    if (stop->turn == TURN_REST) {
        if (!orphans_update(&process->tree))
            return;
        signal_all(process, signal);
        stop_targets_resume_shells(&stop->targets);
    } else {
        if (stop->turn == TURN_READER &&
            clock_steady_ms() < stop->turn_at + short_wait(instance, GRACE_MS))
            return;
        stop_targets_signal(&stop->targets, stop->turn, signal);
    }
    set_turn(instance, stop->turn, true);
}

/* Streams may run on only while other instances serve. */
static bool is_patient(const struct instance *instance)
{
    return instance->role == ROLE_RETIRING && traffic_of_app(instance->app).wanted;
}

void stop_end_needless_waits(struct app *app)
{
    FOR_EACH_INSTANCE (app, instance) {
        if (instance->life.phase != PHASE_DRAINING || !instance->life.run.streaming ||
            is_patient(instance))
            continue;
        if (instance->process->worker)
            worker_drain(instance->process->worker, false);
        instance_apply(instance, INPUT_DRAINED);
    }
}

/* Whether there is anything to wait for. */
static bool begin_drain(const struct instance *instance)
{
    const struct process *process = instance->process;
    tree_signal_main(&process->tree, SIGCONT);
    if (process->gave_port)
        return held_ports_drain(instance);
    if (!instance->life.run.listening)
        return false;
    return process->worker ? worker_drain(process->worker, is_patient(instance))
                           : process->private_port > 0 && app_socket_can_drain(instance->app);
}

static void drain(struct instance *instance)
{
    supervisor.hooks->commit();
    bool drained = !begin_drain(instance);
    instance_apply(instance, INPUT_PERFORMED);
    if (drained)
        instance_apply(instance, INPUT_DRAINED);
}

/* The report of its exit may be far down a queue, or held up by a stopped keeper. */
static void check_main(struct instance *instance)
{
    const struct tree *tree = &instance->process->tree;
    int status;
    if (!tree->main_alive || !reaper_has_exited(tree->pid, &status))
        return;
    if (status == EXIT_UNKNOWN)
        reaper_collect();
    if (!tree->main_alive)
        return;
    orphans_invalidate(tree->pid);
    instance_note_exit(instance, status);
}

static void end_run(struct instance *instance)
{
    /* Its last messages may say which connections it took. */
    if (instance->process->channel)
        channel_catch_up(instance->process->channel);
    instance_apply(instance, INPUT_TREE_GONE);
}

/* The deadline holds only for processes that have had their signal, and some time to act on it. */
static int64_t deadline_of(const struct instance *instance)
{
    const struct stop *stop = instance->process->stop;
    if (instance->life.phase == PHASE_KILLING || stop->turn == TURN_SERVER)
        return instance->life.deadline;
    if (!stop->signalled)
        return INT64_MAX;
    return MAX(instance->life.deadline, stop->turn_at + short_wait(instance, GRACE_MS));
}

static void on_poll(void *instance)
{
    reconcile_instance(instance);
}

static void poll_later(struct instance *instance, bool awaits_only_main)
{
    struct stop *stop = instance->process->stop;
    int64_t now = clock_steady_ms(), deadline = deadline_of(instance);
    stop->poll_ms = MIN(stop->poll_ms * 2 + 1, POLL_MAX_MS);
    int64_t at = now + (awaits_only_main ? MAIN_POLL_MS : stop->poll_ms);
    timer_set(&stop->timer, deadline > now ? MIN(at, deadline) : at, on_poll, instance);
}

/* Sends whatever signal is due. Says whether only the main process's exit can make another due. */
static bool send_signals(struct instance *instance)
{
    const struct process *process = instance->process;
    struct stop *stop = process->stop;
    enum action owed = instance->life.owed;
    if (instance->life.phase == PHASE_KILLING) {
        supervisor.hooks->commit();
        /* Again and again, in case the tree keeps forking. */
        if (owed == ACTION_KILL || !process->tree.main_alive)
            signal_all(process, SIGKILL);
        if (owed == ACTION_KILL)
            instance_apply(instance, INPUT_PERFORMED);
        return process->tree.main_alive;
    }
    if (owed != ACTION_SIGNAL)
        take_turns(instance);
    else if (ask_to_stop(instance))
        instance_apply(instance, INPUT_PERFORMED);
    if (stop->turn != TURN_REST)
        return process->tree.main_alive && stop_targets_is_only(&stop->targets, process->tree.pid);
    return stop->signalled &&
           !(stop_signal(instance) == SIGINT && stop_targets_end_restart_loops(&stop->targets)) &&
           process->tree.main_alive;
}

bool stop_advance(struct instance *instance)
{
    struct process *process = instance->process;
    const struct lifecycle *life = &instance->life;
    if (life->owed == ACTION_DRAIN)
        drain(instance);
    if (!lifecycle_is_signalled(life))
        return false;
    if (process->stop) {
        check_main(instance);
    } else {
        process->stop = xcalloc(1, sizeof *process->stop);
        /* With nothing owed, an earlier version has signalled the whole tree. */
        *process->stop = (struct stop){.turn = TURN_REST, .signalled = life->owed == ACTION_NONE};
    }

    enum tree_presence presence = process->tree.main_alive      ? TREE_ALIVE
                                  : spares_descendants(process) ? TREE_GONE
                                                                : tree_presence(&process->tree);
    if (presence == TREE_GONE) {
        end_run(instance);
        return true;
    }
    bool awaits_only_main = presence == TREE_ALIVE && send_signals(instance);
    if (presence == TREE_ALIVE && life->owed == ACTION_NONE &&
        clock_steady_ms() >= deadline_of(instance))
        instance_apply(instance, INPUT_DEADLINE);
    if (instance->process)
        poll_later(instance, awaits_only_main);
    return !instance->process;
}

void stop_forget(struct instance *instance)
{
    struct stop *stop = instance->process->stop;
    if (!stop)
        return;
    timer_cancel(&stop->timer);
    stop_targets_free(&stop->targets);
    free(stop);
    instance->process->stop = NULL;
}

json_t *stop_save(const struct instance *instance)
{
    const struct stop *stop = instance->process->stop;
    if (!stop || stop->turn_at == 0)
        return NULL;
    json_t *saved = json_object();
    json_put_str(saved, "turn", stop_turn_name(stop->turn));
    json_put_bool(saved, "signalled", stop->signalled);
    json_put(saved, "targets", stop_targets_save(&stop->targets));
    return saved;
}

void stop_restore(struct instance *instance, const json_t *saved)
{
    if (lifecycle_is_signalled(&instance->life))
        reconcile_instance(instance);
    if (!json_is_object(saved))
        return;
    struct stop *stop = instance->process->stop = xcalloc(1, sizeof *stop);
    stop_targets_restore(&stop->targets, json_object_get(saved, "targets"));
    stop->turn = stop_turn_named(json_get_str(saved, "turn"));
    stop->signalled = json_get_bool(saved, "signalled", false);
    stop->turn_at = clock_steady_ms();
    if (instance->life.owed == ACTION_SIGNAL)
        stop->repeat_at = stop->turn_at + short_wait(instance, REPEAT_AFTER_MS);
}
