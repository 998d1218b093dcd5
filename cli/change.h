/* Calling the methods that change apps, and reporting their outcome. */
#pragma once

#include "cli/command.h"

/* The sum of the outcomes of one command's calls. Zeroed is empty. */
struct change {
    json_t *outcome;
    bool failed;
    bool itemized; /* print each app's change as data, instead of a summary and the table */
};

/*
 * Takes over `params`, adds --no-wait and --parallel, and shows progress. After a failure it does
 * nothing more. NULL is for a method that takes no parameters.
 */
void change_call(struct change *change, const struct invocation *call, const char *method,
                 json_t *params);
/* Reports, frees, and returns the exit code. */
int change_finish(struct change *change, const struct invocation *call);
/* Both, for one call. */
int change_run(const struct invocation *call, const char *method, json_t *params);
/* For a method that leaves the list as it is: prints no table, and on success `done` if not NULL.
 */
int change_act(const struct invocation *call, const char *method, json_t *params, const char *done);
