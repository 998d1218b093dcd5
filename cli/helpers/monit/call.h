/* Requests to the daemon, each on a thread of its own, so that the screen never waits. */
#pragma once

#include "cli/client/client.h"

struct call;

typedef void call_done_fn(void *data, const struct call *call);

struct call {
    const char *method;
    json_t *params;
    struct reply reply;
    call_done_fn *done;
    void *data;
};

/* Returns a descriptor that is readable when a call has finished, or -1. */
int calls_open(void);
/* Takes over `params`. */
void call_start(const char *method, json_t *params, call_done_fn *done, void *data);
/* Runs the `done` of one finished call. */
void calls_dispatch(void);
