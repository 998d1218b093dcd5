#include "daemon/decisions/stop_order.h"

#include "src/base/text.h"

#include <sys/param.h>

enum process_kind process_kind_of(const char *program)
{
    static const char *const shells[] = {"sh",  "bash", "dash", "ash",     "zsh",
                                         "ksh", "mksh", "fish", "busybox", NULL};
    static const char *const launchers[] = {
        "npm",       "npx",       "pnpm",        "pnpx",      "yarn",      "yarnpkg",     "bunx",
        "corepack",  "tini",      "tini-static", "dumb-init", "catatonit", "docker-init", "timeout",
        "time",      "flock",     "setsid",      "unshare",   "sudo",      "su",          "runuser",
        "make",      "go",        "uv",          "uvx",       "strace",    "ltrace",      "doppler",
        "infisical", "envconsul", NULL};
    static const char *const idlers[] = {"sleep", "tail", "inotifywait", NULL};
    return text_among(program, shells)      ? PROCESS_SHELL
           : text_among(program, launchers) ? PROCESS_LAUNCHER
           : text_among(program, idlers)    ? PROCESS_IDLER
                                            : PROCESS_PROGRAM;
}

static bool reads_from_another(const struct tree_node *nodes, size_t count, size_t reader)
{
    for (size_t i = 0; i < count; i++)
        if (i != reader && nodes[i].output == nodes[reader].input)
            return true;
    return false;
}

/* Its turn among its siblings. */
static enum stop_turn rank(const struct tree_node *nodes, size_t count, size_t index)
{
    const struct tree_node *node = &nodes[index];
    const struct tree_node *parent = node->parent >= 0 ? &nodes[node->parent] : NULL;
    bool under_shell = parent && parent->kind == PROCESS_SHELL;
    /* The second is the script's own logger, as in `exec > >(tee log)`. */
    if (under_shell &&
        (node->kind == PROCESS_IDLER || (node->input && node->input == parent->output)))
        return TURN_REST;
    bool own_input = !parent || node->input != parent->input;
    if (node->input && own_input && reads_from_another(nodes, count, index))
        return TURN_READER;
    /* A shell gives its background jobs /dev/null to read. */
    return under_shell && !node->input && own_input ? TURN_BACKGROUND : TURN_SERVER;
}

/* Hands `turn` down to the first-ranked children of `parent`. False if none can take it. */
static bool pass_down(struct tree_node *nodes, size_t count, int parent, enum stop_turn turn)
{
    enum stop_turn first = TURN_REST;
    for (size_t i = parent + 1; i < count; i++) {
        if (nodes[i].parent == parent) {
            nodes[i].turn = rank(nodes, count, i);
            first = MIN(first, nodes[i].turn);
        }
    }
    for (size_t i = parent + 1; first != TURN_REST && i < count; i++)
        if (nodes[i].parent == parent)
            nodes[i].turn = nodes[i].turn == first ? turn : MAX(nodes[i].turn, turn);
    return first != TURN_REST;
}

void stop_order_decide(struct tree_node *nodes, size_t count)
{
    for (size_t i = 0; i < count; i++) {
        nodes[i].turn = TURN_REST;
        nodes[i].paused = false;
    }
    pass_down(nodes, count, -1, TURN_SERVER);
    for (size_t i = 0; i < count; i++) {
        struct tree_node *node = &nodes[i];
        bool launches = node->kind == PROCESS_SHELL || node->kind == PROCESS_LAUNCHER;
        if (node->turn == TURN_REST || !launches || !pass_down(nodes, count, (int)i, node->turn))
            continue;
        /* A shell in a pipeline may itself be what reads the server's output. */
        node->paused = node->kind == PROCESS_SHELL && node->turn != TURN_READER;
        node->turn = TURN_REST;
    }
}

bool stop_order_is_restart_loop(bool runs_server, bool sleeps, bool traps_sigterm)
{
    /* A trap may sleep too. */
    return runs_server || (sleeps && !traps_sigterm);
}
