#include "daemon/control/methods/lifetime.h"

#include "daemon/control/methods.h"
#include "daemon/io/log/daemon_log.h"
#include "daemon/keeper/descriptors.h"
#include "daemon/storage/journal/journal.h"
#include "daemon/storage/list/store.h"
#include "daemon/supervise/events/history.h"
#include "daemon/supervise/operations/app_control.h"

#include <sys/param.h>
#include <unistd.h>

/* For the daemon's own use, its clients and the log files that are being written. */
#define DESCRIPTORS_SET_ASIDE (FD_FIRST_FREE + DESCRIPTORS_HELD_BACK + 24)

static enum supervisor_kind kind;
static struct call *kills[BATCH_MAX];
static size_t kill_count;
static bool ending;
static char *left_behind;

void lifetime_init(enum supervisor_kind supervised_by)
{
    kind = supervised_by;
}

json_t *lifetime_describe(void)
{
    static const char *const kinds[] = {
        [SUPERVISOR_NONE] = "none",
        [SUPERVISOR_SERVICE] = "service",
        [SUPERVISOR_RUNTIME] = "runtime",
    };
    AUTO_STRLIST struct strlist notices = {0};
    store_add_notices(&notices);
    int room = (descriptors_limit() - DESCRIPTORS_SET_ASIDE) / END_COUNT;
    return json_pack("{s:i,s:s,s:i,s:i,s:s,s:i,s:o}", "pid", getpid(), "version", PACKAGE_VERSION,
                     "protocol", PROTOCOL_VERSION, "keeper_pid", keeper_pid(), "supervisor",
                     kinds[kind], "max_instances", MAX(MIN(room, APP_INSTANCES_MAX), 0), "notices",
                     json_from_strlist(&notices));
}

void method_ping(struct call *call)
{
    call_reply(call, lifetime_describe());
}

void lifetime_shut_down(int exit_code)
{
    if (supervisor.shutting_down)
        return;
    daemon_log("shutting down");
    keeper_notify("STOPPING=1\nSTATUS=Stopping the apps");
    supervisor.exit_code = exit_code;
    apps_stop_for_shutdown();
    journal_rewrite();
}

void method_kill(struct call *call)
{
    if (kill_count == COUNT_OF(kills) || ending) {
        call_reply(call, json_true());
        return;
    }
    kills[kill_count++] = call;
    if (!json_get_bool(call->params, "keep_list", false))
        FOR_EACH_APP (app)
            app_stop(&(struct origin){.why = "pm kill"}, app, NULL, INPUT_REMOVE);
    lifetime_shut_down(0);
}

static void stop_loop(UNUSED void *data)
{
    uv_stop(uv_default_loop());
}

static void on_stored(UNUSED void *data, const char *problem)
{
    static struct timer *timer;
    for (size_t i = 0; i < kill_count; i++) {
        /* The connection must last until the home is free. */
        client_hold(kills[i]->client);
        if (problem)
            call_fail(kills[i], RPC_FAILED, "the apps are stopped, but %s", problem);
        else if (left_behind)
            call_fail(kills[i], RPC_FAILED, "%s", left_behind);
        else
            call_reply(kills[i], json_true());
    }
    timer_set(&timer, 1, stop_loop, NULL);
}

static void on_history_written(UNUSED void *data)
{
    store_sync(on_stored, NULL);
}

void lifetime_check(void)
{
    if (!supervisor.shutting_down || ending)
        return;
    const struct instance *survivor = NULL;
    FOR_EACH_APP (app) {
        FOR_EACH_INSTANCE (app, instance) {
            if (instance->process && !instance->life.run.unkillable)
                return;
            survivor = instance->process ? instance : survivor;
        }
    }
    if (survivor)
        left_behind = xasprintf(
            "%s has a process (pid %d) that SIGKILL does not end; the daemon has ended without it",
            survivor->app->name, survivor->process->tree.pid);
    ending = true;
    history_sync(on_history_written, NULL);
}
