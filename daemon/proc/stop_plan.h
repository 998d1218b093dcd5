/* The processes that decisions/stop_order.h singles out in one tree, and the signals to them. */
#pragma once

#include "daemon/decisions/stop_order.h"
#include "daemon/proc/tree.h"
#include "src/base/json.h"

/* Zeroed is empty. */
struct stop_plan {
    struct stop_target *targets;
    size_t count;
};

void stop_plan_make(struct stop_plan *plan, const struct tree *tree, int signal);
void stop_plan_free(struct stop_plan *plan);

/* Keeps the shells in front of the server from going on to their next command. */
void stop_plan_pause_shells(const struct stop_plan *plan);
void stop_plan_resume_shells(const struct stop_plan *plan);
/* For after SIGINT: ends those that have gone on all the same. False if none is left to watch. */
bool stop_plan_end_restart_loops(struct stop_plan *plan);

void stop_plan_signal(const struct stop_plan *plan, enum stop_turn turn, int signal);
bool stop_plan_is_running(const struct stop_plan *plan, enum stop_turn turn);
/* Whether that process is the only one to have a turn of its own. */
bool stop_plan_is_only(const struct stop_plan *plan, pid_t pid);

json_t *stop_plan_save(const struct stop_plan *plan);
void stop_plan_restore(struct stop_plan *plan, const json_t *saved);
const char *stop_turn_name(enum stop_turn turn);
enum stop_turn stop_turn_named(const char *name);
