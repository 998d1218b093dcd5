#include "daemon/supervise/process/stop.h"

#include "daemon/io/cluster/cluster.h"
#include "daemon/supervise/reconcile/transition.h"
#include "daemon/supervise/traffic/app_socket.h"

static bool spares_descendants(const struct process *process)
{
    return mark_matches(process->tree.mark, supervisor.token, MARK_SPARED);
}

static void send_signal(const struct process *process, int signal)
{
    if (!spares_descendants(process))
        tree_signal(&process->tree, signal);
    else if (tree_signal_main(&process->tree, signal))
        tree_signal_main(&process->tree, SIGCONT);
}

static void ask_to_stop(const struct instance *instance)
{
    const struct process *process = instance->process;
    const struct app_config *config = &process->release->config;
    bool serves = instance_runs_app(instance);
    if (serves && config->shutdown_with_message && process->tree.main_alive && process->channel &&
        channel_send(process->channel, "\"shutdown\"\n", -1))
        return;
    send_signal(process, serves ? (int)config->kill_signal : SIGTERM);
}

/* Whether there is anything to wait for. */
static bool begin_drain(const struct instance *instance)
{
    const struct process *process = instance->process;
    tree_signal_main(&process->tree, SIGCONT);
    if (!instance->life.run.listening)
        return false;
    return process->worker ? worker_drain(process->worker)
                           : process->private_port > 0 && app_socket_can_drain(instance->app);
}

static bool end_if_gone(struct instance *instance)
{
    const struct process *process = instance->process;
    if (process->tree.main_alive || !(spares_descendants(process) || tree_is_gone(&process->tree)))
        return false;
    /* Its last messages may say which connections it took. */
    if (process->channel)
        channel_catch_up(process->channel);
    instance_apply(instance, INPUT_TREE_GONE);
    return true;
}

static void act_on_process(struct instance *instance)
{
    enum action owed = instance->life.owed;
    bool main_alive = instance->process->tree.main_alive, drained = false;
    supervisor.hooks->commit();
    if (owed == ACTION_DRAIN)
        drained = !begin_drain(instance);
    else if (owed == ACTION_SIGNAL)
        ask_to_stop(instance);
    /* Again and again, in case the tree keeps forking. */
    else if (owed == ACTION_KILL || (instance->life.phase == PHASE_KILLING && !main_alive))
        send_signal(instance->process, SIGKILL);
    if (owed != ACTION_NONE)
        instance_apply(instance, INPUT_PERFORMED);
    if (drained)
        instance_apply(instance, INPUT_DRAINED);
    if (!main_alive)
        instance_sweep_later(instance);
}

bool stop_advance(struct instance *instance)
{
    if (end_if_gone(instance))
        return true;
    act_on_process(instance);
    return false;
}

void stop_forget(UNUSED struct instance *instance)
{
}

json_t *stop_save(UNUSED const struct instance *instance)
{
    return NULL;
}

void stop_restore(UNUSED struct instance *instance, UNUSED const json_t *saved)
{
}
