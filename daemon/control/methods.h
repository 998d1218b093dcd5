/* The method table. pm-protocol(7) is the reference. */
#pragma once

#include "daemon/control/call.h"

/* Checks the types of the parameters, so that a method can take them as they are. */
void methods_dispatch(struct call *call, const char *name);

/* listing.c */
void method_list(struct call *call);
void method_describe(struct call *call);
/* admit.c */
void method_start_apps(struct call *call);
void method_apply(struct call *call);
/* manage.c */
void method_start(struct call *call);
void method_restart(struct call *call);
void method_reload(struct call *call);
void method_stop(struct call *call);
void method_delete(struct call *call);
void method_scale(struct call *call);
/* tend.c */
void method_reset(struct call *call);
void method_signal(struct call *call);
void method_send(struct call *call);
void method_flush(struct call *call);
void method_reload_logs(struct call *call);
/* snapshot.c */
void method_save(struct call *call);
void method_resurrect(struct call *call);
void method_cleardump(struct call *call);
/* watchers.c */
void method_wait(struct call *call);
void method_subscribe(struct call *call);
void watchers_publish(const json_t *event);
/* lifetime.c */
void method_ping(struct call *call);
void method_kill(struct call *call);
/* update.c */
void method_update(struct call *call);
