/* A command's one connection to the daemon. It is made at first use, and failures are printed. */
#pragma once

#include "cli/client/client.h"
#include "cli/command.h"

/* The value of --host, or NULL. */
const char *session_host(const struct invocation *call);
/* Follows --host, starts the daemon if needed, and passes on its warnings. NULL on failure. */
struct client *session_client(const struct invocation *call);
/* Takes over `params`. Returns the result, or NULL. */
json_t *session_call(const struct invocation *call, const char *method, json_t *params);
/* Has `handler` called with each event, after a "subscribe". */
void session_on_event(void (*handler)(void *context, const json_t *event), void *context);
/*
 * On the open connection; takes over `params`. A later call goes on from the last event that came,
 * and says in `lost` whether some are missing all the same.
 */
bool session_subscribe(json_t *params, struct reply *reply, bool *lost);
/* Warns of a version out of step, and of the daemon's standing troubles. */
void session_warn(const struct client *client);
void session_close(void);

/* New params: `cwd`, and the arguments from `first` on as `targets`, if there are any. */
json_t *session_targets(const struct invocation *call, size_t first);
/* Adds the folder that relative paths start from, on the daemon's machine, as `cwd`. */
void session_add_folder(const struct invocation *call, json_t *params);
/* Adds `env`, unless the daemon is on another machine. */
void session_add_environment(const struct invocation *call, json_t *params);
