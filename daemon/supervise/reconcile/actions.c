#include "daemon/supervise/reconcile/actions.h"

#include "daemon/io/cluster/cluster.h"
#include "daemon/supervise/process/process.h"
#include "daemon/supervise/process/stop.h"
#include "daemon/supervise/reconcile/reconcile.h"
#include "daemon/supervise/reconcile/transition.h"
#include "daemon/supervise/traffic/app_socket.h"

void actions_perform(struct instance *instance)
{
    if (instance->process && !stop_advance(instance))
        return;
    if (instance->life.owed == ACTION_FORGET) {
        reconcile_app(instance->app);
        instance_free(instance);
    } else if (instance->life.owed == ACTION_SPAWN && !instance->enqueued) {
        /* A gate is judged by the review of its app, which brings the instance back here. */
        if (!instance->commanded || !instance->app->waits_for)
            process_start(instance);
    }
}
