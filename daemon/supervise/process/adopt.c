#include "daemon/supervise/process/adopt.h"

#include "daemon/keeper/keeper.h"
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

/* Nobody is left to hear how the last daemon's health commands and helpers end. */
static void end_subprocesses(const struct intlist *keeper_children)
{
    if (supervisor.keeper != keeper_pid()) {
        tree_signal_marked(supervisor.token, MARK_SUBPROCESS, SIGKILL);
        supervisor.keeper = keeper_pid();
        return;
    }
    for (size_t i = 0; i < keeper_children->count; i++) {
        pid_t pid = keeper_children->items[i];
        uint64_t mark = is_main_process(pid) ? 0 : mark_of(pid);
        if (mark_matches(mark, supervisor.token, MARK_SUBPROCESS))
            tree_signal(&(struct tree){mark, pid, keeper_pid(), true}, SIGKILL);
    }
}

void adopt_processes(void)
{
    orphans_skip(is_main_process);
    AUTO_INTLIST struct intlist keeper_children = {0};
    orphans_list_keeper_children(&keeper_children);
    intlist_sort(&keeper_children);
    end_subprocesses(&keeper_children);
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
