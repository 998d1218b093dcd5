/* The processes that decisions/stop_order.h singles out in one tree, and the signals to them. */
#pragma once

#include "daemon/decisions/stop_order.h"
#include "daemon/proc/tree.h"
#include "src/base/json.h"

/* Zeroed is empty. */
struct stop_targets {
    struct stop_target *targets;
    size_t count;
};

void stop_targets_make(struct stop_targets *targets, const struct tree *tree, int signal);
void stop_targets_free(struct stop_targets *targets);

/* Keeps the shells in front of the server from going on to their next command. */
void stop_targets_pause_shells(const struct stop_targets *targets);
void stop_targets_resume_shells(const struct stop_targets *targets);
/* For after SIGINT: ends those that have gone on all the same. False if none is left to watch. */
bool stop_targets_end_restart_loops(struct stop_targets *targets);

void stop_targets_signal(const struct stop_targets *targets, enum stop_turn turn, int signal);
bool stop_targets_is_running(const struct stop_targets *targets, enum stop_turn turn);
/* Whether that process is the only one to have a turn of its own. */
bool stop_targets_is_only(const struct stop_targets *targets, pid_t pid);

json_t *stop_targets_save(const struct stop_targets *targets);
void stop_targets_restore(struct stop_targets *targets, const json_t *saved);
const char *stop_turn_name(enum stop_turn turn);
enum stop_turn stop_turn_named(const char *name);
