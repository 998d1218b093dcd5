/* The method table. pm-protocol(7) is the reference. */
#pragma once

#include "daemon/control/call.h"
#include "daemon/control/parameters.h"

struct method {
    const char *name;
    void (*run)(struct call *call);
    const struct parameter *parameters;
    /* A method with several forms has a row for each, chosen by this parameter; else the last. */
    const char *form;
    bool during_shutdown;
};

/* It ends with one that has no name. Not const, so that a test can disarm the handlers. */
extern struct method methods[];

/* NULL if there is none. */
const struct method *method_find(const char *name, const json_t *params);
bool method_accepts(const struct method *method, json_t *params, struct error *error);
/* Refuses what the method does not declare, so a handler can take its parameters as they are. */
void methods_dispatch(struct call *call, const char *name);

/* The handlers, in methods/. */
void method_list(struct call *call);
void method_describe(struct call *call);
void method_start_apps(struct call *call);
void method_apply(struct call *call);
void method_start(struct call *call);
void method_restart(struct call *call);
void method_reload(struct call *call);
void method_stop(struct call *call);
void method_delete(struct call *call);
void method_scale(struct call *call);
void method_reset(struct call *call);
void method_signal(struct call *call);
void method_send(struct call *call);
void method_flush(struct call *call);
void method_reload_logs(struct call *call);
void method_save(struct call *call);
void method_resurrect(struct call *call);
void method_cleardump(struct call *call);
void method_wait(struct call *call);
void method_subscribe(struct call *call);
void subscribers_publish(const json_t *event);
void method_ping(struct call *call);
void method_kill(struct call *call);
void method_update(struct call *call);
