#include "daemon/supervise/process/adopt.h"

#include "daemon/keeper/keeper.h"
#include "daemon/proc/procfs.h"
#include "daemon/proc/reaper.h"
#include "daemon/supervise/reconcile/transition.h"

/* The keeper reports on its own children. One that was orphaned when a keeper died is not. */
static void follow_if_strayed(struct instance *instance)
{
    const struct tree *tree = &instance->process->tree;
    struct process_stat stat;
    if (!tree->main_alive || tree->keeper == keeper_pid())
        return;
    if (!tree_main_is_there(tree)) {
        reaper_collect();
        if (tree->main_alive)
            instance_note_exit(instance, EXIT_UNKNOWN);
    } else if (!procfs_stat(tree->pid, &stat) || stat.parent != keeper_pid()) {
        reaper_follow_non_child(tree->pid);
    }
}

void adopt_processes(void)
{
    tree_signal_marked(supervisor.token, MARK_SUBPROCESS, SIGKILL);
    reaper_collect();
    FOR_EACH_APP (app) {
        FOR_EACH_INSTANCE (app, instance) {
            if (instance->process && instance->process->tree.pid == 0)
                instance_apply(instance, INPUT_SPAWN_LOST);
            else if (instance->process)
                follow_if_strayed(instance);
            instance_resume(instance);
        }
    }
}
