#include "daemon/supervise/reconcile/actions.h"

#include "daemon/io/cluster/cluster.h"
#include "daemon/supervise/process/process.h"
#include "daemon/supervise/process/stop.h"
#include "daemon/supervise/reconcile/reconcile.h"
#include "daemon/supervise/reconcile/transition.h"
#include "daemon/supervise/traffic/app_socket.h"
#include "daemon/supervise/traffic/held_ports.h"

void actions_perform(struct instance *instance)
{
    if (instance->process && !stop_advance(instance))
        return;
    if (instance->life.owed == ACTION_FORGET) {
        reconcile_app(instance->app);
        held_ports_close(instance);
        instance_free(instance);
    } else if (instance->life.owed == ACTION_SPAWN && !instance->enqueued) {
        /* The review of its app brings it back here once it has nothing to wait for. */
        if (!instance->commanded || !instance->app->waits_for)
            process_start(instance);
    }
}
