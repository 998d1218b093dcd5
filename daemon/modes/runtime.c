#include "daemon/modes/runtime.h"

#include "daemon/control/call.h"
#include "daemon/control/command.h"
#include "daemon/control/methods/lifetime.h"
#include "daemon/proc/exit_status.h"
#include "daemon/supervise/reconcile/reconcile.h"

static size_t apps_asked_for;
static bool starting;

/* An app that was refused will never run. One that crashed is tried again. */
static void on_started(bool ok)
{
    starting = false;
    if (!ok && HASH_COUNT(supervisor.apps) < apps_asked_for)
        lifetime_shut_down(1);
    reconcile_soon();
}

void runtime_start(json_t *params)
{
    starting = true;
    apps_asked_for = json_array_size(json_object_get(params, "apps"));
    json_put_bool(params, "wait", false);
    rpc_call_self("start", params, on_started);
}

static int exit_code_of(const struct instance *instance)
{
    const struct lifecycle *life = &instance->life;
    if (!instance->enabled || (life->exit_status == EXIT_NOT_YET && !instance->reason))
        return 0;
    int code = exit_status_code(life->exit_status);
    return code == 0 && life->phase == PHASE_ERRORED ? 1 : code;
}

void runtime_check(void)
{
    if (starting || commands_are_being_taken_in())
        return;
    bool busy = false;
    int code = 0;
    FOR_EACH_APP (app) {
        int errored = 0;
        /* One that waits for a job that has failed will wait for ever. */
        bool stuck = app->wait_failed;
        busy |= app->cron_due > 0;
        FOR_EACH_INSTANCE (app, instance) {
            busy |= instance->process || (lifecycle_wants_to_run(&instance->life) && !stuck);
            if (!instance_counts(instance) || !lifecycle_is_at_rest(&instance->life))
                continue;
            code = code ? code : exit_code_of(instance);
            if (instance->life.phase == PHASE_ERRORED && ++errored == app_count(app)) {
                lifetime_shut_down(exit_code_of(instance));
                return;
            }
        }
    }
    if (!busy)
        lifetime_shut_down(code);
}
