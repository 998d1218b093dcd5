#include "daemon/proc/stop_targets.h"

#include "src/base/text.h"
#include "src/launch/tools.h"
#include "src/os/path.h"

#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

/* Bounds the work for a script with very many jobs. The others are signalled with the rest. */
#define NODES_MAX 512

struct stop_target {
    pid_t pid;
    int64_t start_ticks;
    int64_t command;     /* a hash of its command line */
    enum stop_turn turn; /* TURN_REST for a shell that is paused */
    bool shell;
    bool terminated; /* as a restart loop */
};

/* The nodes and the targets go by the same index. */
struct description {
    struct tree_node *nodes;
    struct stop_target *targets;
    size_t count;
};

static const char *const turn_names[] = {
    [TURN_SERVER] = "server",
    [TURN_BACKGROUND] = "background",
    [TURN_READER] = "reader",
    [TURN_REST] = "rest",
};

const char *stop_turn_name(enum stop_turn turn)
{
    return turn_names[turn];
}

enum stop_turn stop_turn_named(const char *name)
{
    enum stop_turn turn = TURN_SERVER;
    while (turn != TURN_REST && !text_equal(turn_names[turn], name))
        turn++;
    return turn;
}

static bool is_javascript_launcher(const char *program, const struct cmdline *cmdline)
{
    if (tool_is_node(program))
        return node_is_launcher(cmdline);
    /* `bun run` takes a file, which it runs itself, or a package's script. */
    const char *script = cmdline_word(cmdline, 1 + text_equal(cmdline_word(cmdline, 1), "run"));
    return tool_is_bun(program) && *script && *script != '-' && !strpbrk(script, "./");
}

static int64_t hash_of(const struct strlist *words)
{
    uint64_t hash = 0;
    for (size_t i = 0; i < words->count; i++)
        hash = hash * 31 + text_hash(words->items[i], strlen(words->items[i]));
    return (int64_t)(hash >> 1);
}

/* By its command line, since the kernel names a script's process after the script. */
static enum process_kind read_kind(struct stop_target *target)
{
    struct cmdline cmdline = {0};
    procfs_add_arguments(target->pid, &cmdline.words);
    /* npm replaces its command line with a title, such as "npm start". */
    const char *first = cmdline_word(&cmdline, 0);
    const char *name = *first == '/' ? path_name(first) : first;
    AUTO_FREE char *word = xstrndup(name, strcspn(name, " "));
    const char *program = path_name(word);
    enum process_kind kind =
        is_javascript_launcher(program, &cmdline) ? PROCESS_LAUNCHER : process_kind_of(program);
    target->command = hash_of(&cmdline.words);
    target->shell = kind == PROCESS_SHELL;
    strlist_free(&cmdline.words);
    return kind;
}

static void describe(struct description *tree, pid_t pid, int parent, int signal)
{
    struct process_stat stat;
    /* One that pm may not signal, as behind sudo, is left to its launcher. */
    if (tree->count == NODES_MAX || !procfs_stat(pid, &stat) || procfs_is_dead(&stat) ||
        (parent >= 0 && kill(pid, 0) < 0))
        return;
    size_t index = tree->count++;
    tree->nodes = xreallocarray(tree->nodes, tree->count, sizeof *tree->nodes);
    tree->targets = xreallocarray(tree->targets, tree->count, sizeof *tree->targets);
    struct stop_target *target = &tree->targets[index];
    *target = (struct stop_target){.pid = pid, .start_ticks = stat.start_ticks};

    AUTO_INTLIST struct intlist children = {0};
    procfs_add_children(&stat, &children);
    bool plain =
        parent < 0 && children.count == 0 && !procfs_has_signal(stat.caught_signals, signal);
    enum process_kind kind = plain ? PROCESS_PROGRAM : read_kind(target);
    /* A shell's copy of itself, on its way to executing a command, is not the server. */
    if (parent >= 0 && kind == PROCESS_SHELL && children.count == 0 &&
        target->command == tree->targets[parent].command)
        kind = PROCESS_IDLER;
    tree->nodes[index] = (struct tree_node){.parent = parent, .kind = kind};
    for (size_t i = 0; (kind == PROCESS_SHELL || kind == PROCESS_LAUNCHER) && i < children.count;
         i++)
        describe(tree, children.items[i], (int)index, signal);
}

void stop_targets_make(struct stop_targets *targets, const struct tree *tree, int signal)
{
    AUTO_INTLIST struct intlist roots = {0};
    if (tree_main_is_there(tree))
        intlist_add(&roots, tree->pid);
    else
        tree_add_roots(tree, &roots);
    struct description found = {0};
    for (size_t i = 0; i < roots.count; i++)
        describe(&found, roots.items[i], -1, signal);
    for (size_t i = 0; found.count > 1 && i < found.count; i++) {
        found.nodes[i].input = procfs_pipe(found.targets[i].pid, STDIN_FILENO);
        found.nodes[i].output = procfs_pipe(found.targets[i].pid, STDOUT_FILENO);
    }
    stop_order_decide(found.nodes, found.count);

    *targets = (struct stop_targets){.targets = found.targets};
    for (size_t i = 0; i < found.count; i++) {
        found.targets[i].turn = found.nodes[i].turn;
        if (found.nodes[i].turn != TURN_REST || found.nodes[i].paused)
            targets->targets[targets->count++] = found.targets[i];
    }
    free(found.nodes);
}

void stop_targets_free(struct stop_targets *targets)
{
    free(targets->targets);
    *targets = (struct stop_targets){0};
}

/* Whether it has that turn, and is still running. */
static bool find(const struct stop_target *target, enum stop_turn turn, struct process_stat *stat)
{
    return target->turn == turn && procfs_stat(target->pid, stat) &&
           stat->start_ticks == target->start_ticks && !procfs_is_dead(stat);
}

static void signal_paused_shells(const struct stop_targets *targets, int signal)
{
    struct process_stat stat;
    for (size_t i = 0; i < targets->count; i++)
        if (find(&targets->targets[i], TURN_REST, &stat))
            kill(stat.pid, signal);
}

void stop_targets_pause_shells(const struct stop_targets *targets)
{
    signal_paused_shells(targets, SIGSTOP);
}

void stop_targets_resume_shells(const struct stop_targets *targets)
{
    signal_paused_shells(targets, SIGCONT);
}

/*
 * A shell runs its trap only when its current command has ended, so that gets the signal too, but
 * not a logger that reads from the shell. The pause keeps it from starting another meanwhile.
 */
static void signal_script(const struct process_stat *shell, int signal)
{
    if (procfs_has_signal(shell->ignored_signals, signal))
        signal = SIGTERM;
    kill(shell->pid, SIGSTOP);
    kill(shell->pid, signal);
    uint64_t output = procfs_pipe(shell->pid, STDOUT_FILENO);
    AUTO_INTLIST struct intlist children = {0};
    procfs_add_children(shell, &children);
    for (size_t i = 0; i < children.count; i++)
        if (!output || procfs_pipe(children.items[i], STDIN_FILENO) != output)
            kill(children.items[i], signal);
    kill(shell->pid, SIGCONT);
}

void stop_targets_signal(const struct stop_targets *targets, enum stop_turn turn, int signal)
{
    struct process_stat stat;
    for (size_t i = 0; i < targets->count; i++)
        if (find(&targets->targets[i], turn, &stat))
            (targets->targets[i].shell ? signal_script : tree_signal_process)(&stat, signal);
}

bool stop_targets_is_running(const struct stop_targets *targets, enum stop_turn turn)
{
    struct process_stat stat;
    for (size_t i = 0; i < targets->count; i++)
        if (find(&targets->targets[i], turn, &stat))
            return true;
    return false;
}

bool stop_targets_is_only(const struct stop_targets *targets, pid_t pid)
{
    return targets->count == 1 && targets->targets[0].pid == pid;
}

static bool is_looping(const struct stop_targets *targets, const struct process_stat *shell)
{
    bool runs_server = false, sleeps = false;
    AUTO_INTLIST struct intlist children = {0};
    procfs_add_children(shell, &children);
    for (size_t i = 0; i < children.count; i++) {
        struct stop_target child = {.pid = children.items[i]};
        sleeps |= read_kind(&child) == PROCESS_IDLER;
        for (size_t j = 0; child.command && j < targets->count; j++)
            runs_server |= targets->targets[j].turn == TURN_SERVER &&
                           targets->targets[j].command == child.command;
    }
    return stop_order_is_restart_loop(runs_server, sleeps,
                                      procfs_has_signal(shell->caught_signals, SIGTERM));
}

bool stop_targets_end_restart_loops(struct stop_targets *targets)
{
    bool any = false;
    for (size_t i = 0; i < targets->count; i++) {
        struct stop_target *target = &targets->targets[i];
        struct process_stat shell;
        /* bash, by whatever name, is known by its ignoring SIGQUIT. */
        if (target->terminated || !find(target, TURN_REST, &shell) ||
            !procfs_has_signal(shell.ignored_signals, SIGQUIT))
            continue;
        any = true;
        target->terminated = is_looping(targets, &shell);
        if (target->terminated)
            signal_script(&shell, SIGTERM);
    }
    return any;
}

json_t *stop_targets_save(const struct stop_targets *targets)
{
    json_t *saved = json_array();
    for (size_t i = 0; i < targets->count; i++) {
        const struct stop_target *target = &targets->targets[i];
        json_t *item = json_object();
        json_put_int(item, "pid", target->pid);
        json_put_int(item, "start", target->start_ticks);
        json_put_int(item, "command", target->command);
        json_put_str(item, "turn", stop_turn_name(target->turn));
        json_put_bool(item, "shell", target->shell);
        json_array_append_new(saved, item);
    }
    return saved;
}

void stop_targets_restore(struct stop_targets *targets, const json_t *saved)
{
    targets->count = json_array_size(saved);
    targets->targets = xcalloc(targets->count + 1, sizeof *targets->targets);
    for (size_t i = 0; i < targets->count; i++) {
        const json_t *item = json_array_get(saved, i);
        struct stop_target *target = &targets->targets[i];
        target->pid = (pid_t)json_get_int(item, "pid", 0);
        target->start_ticks = json_get_int(item, "start", 0);
        target->command = json_get_int(item, "command", 0);
        target->turn = stop_turn_named(json_get_str(item, "turn"));
        target->shell = json_get_bool(item, "shell", false);
    }
}
