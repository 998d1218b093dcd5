#include "daemon/supervise/process/adopt.h"

#include "daemon/proc/orphans.h"
#include "daemon/proc/reaper.h"
#include "daemon/supervise/reconcile/transition.h"

#include <signal.h>

static bool is_main_process(pid_t pid)
{
    return instance_by_pid(pid) != NULL;
}

/*
 * The keeper reports only on its own children. Those of a keeper that died are elsewhere, and a
 * daemon with a thread stuck in the kernel keeps its children even after SIGKILL.
 */
static void follow_main(struct instance *instance, const struct intlist *keeper_children)
{
    const struct tree *tree = &instance->process->tree;
    if (!tree->main_alive || intlist_contains(keeper_children, tree->pid))
        return;
    if (tree_main_is_there(tree)) {
        reaper_follow_non_child(tree->pid);
        return;
    }
    reaper_collect();
    if (tree->main_alive)
        instance_note_exit(instance, EXIT_UNKNOWN);
}

void adopt_processes(void)
{
    orphans_skip(is_main_process);
    tree_signal_marked(supervisor.token, MARK_SUBPROCESS, SIGKILL);
    AUTO_INTLIST struct intlist keeper_children = {0};
    orphans_list_keeper_children(&keeper_children);
    intlist_sort(&keeper_children);
    reaper_collect();
    FOR_EACH_APP (app) {
        FOR_EACH_INSTANCE (app, instance) {
            if (instance->process && instance->process->tree.pid == 0)
                instance_apply(instance, INPUT_SPAWN_LOST);
            else if (instance->process)
                follow_main(instance, &keeper_children);
            instance_resume(instance);
        }
    }
}
