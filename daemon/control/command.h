/* A call that changes apps: taken in a few at a time, awaited, stored, and then answered. */
#pragma once

#include "daemon/control/call.h"
#include "daemon/supervise/operations/app_control.h"

struct command;
typedef void command_step_fn(struct command *command, json_t *item);

struct command {
    struct call *call;
    struct origin origin;
    struct caller_env *caller;  /* from the `env` parameter, or NULL */
    struct app_change *changes; /* see app_change.h */
    struct strlist errors;

    json_t *items;
    size_t next;
    command_step_fn *step;
    void (*then)(struct command *command);
    struct timer *progress_timer;
    bool holds_prerequisites;
    size_t unsynced;
};

/* `why` is a literal for the event history; NULL for a command that starts and stops nothing. */
struct command *command_new(struct call *call, const char *why);
/* Takes over `items`. Runs `step` on each, between turns of the loop, and then `then`. */
void command_each(struct command *command, json_t *items, command_step_fn *step,
                  void (*then)(struct command *));
/* All has been asked for. Replies with the outcome when it is known. */
void command_finish(struct command *command);
/* Fails the call with the command's `errors`. Only while nothing has changed. */
void command_reject(struct command *command);
/* The usual case: `step` on each app that the call's targets select. */
void command_for_targets(struct call *call, const char *why, command_step_fn *step);

/* Until command_finish(), apps are being started or stopped. */
void command_begin_changes(struct command *command);
/* True, and the command fails, if it may change no more apps. */
bool command_is_cut_short(struct command *command);
/* Whether some command has yet to ask for all that it is going to. */
bool commands_are_being_taken_in(void);

/* The `cwd` parameter. */
const char *command_folder(const struct command *command);

/* False with the cause in `error`, which fails the command. */
typedef bool instance_action_fn(const json_t *params, struct instance *instance,
                                struct error *error);
void command_each_instance(struct command *command, const json_t *selected,
                           instance_action_fn *act);
