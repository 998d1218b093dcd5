/* Which processes of a tree get the stop signal, and in which order. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

enum process_kind {
    PROCESS_PROGRAM, /* it does the work, and its children are its own business */
    PROCESS_SHELL,
    PROCESS_LAUNCHER, /* it runs another program and waits for it, as npm and tini do */
    PROCESS_IDLER,    /* what a script runs in order to wait, such as sleep */
};

/* Each turn gets the signal when the processes of the turn before have exited. */
enum stop_turn {
    TURN_SERVER,
    TURN_BACKGROUND, /* started with & beside a server in the foreground, which may need it */
    TURN_READER,     /* further down a pipeline */
    TURN_REST,
};

struct tree_node {
    int parent; /* the index of an earlier node, or -1 */
    enum process_kind kind;
    uint64_t input, output; /* the pipes that are its standard streams; 0 for anything else */

    /* The decision. */
    enum stop_turn turn;
    bool paused; /* a shell that must not go on to its next command until its turn */
};

/* `program` is a file's name, without its folder. */
enum process_kind process_kind_of(const char *program);
/* The descendants of a program or an idler may be left out: they are always TURN_REST. */
void stop_order_decide(struct tree_node *nodes, size_t count);

/*
 * bash disregards a SIGINT that its command has survived, so its loop would start the server
 * again. Says whether a shell that was signalled after its server is such, by what it runs now.
 */
bool stop_order_is_restart_loop(bool runs_server, bool sleeps, bool traps_sigterm);
