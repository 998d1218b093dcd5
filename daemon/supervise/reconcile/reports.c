#include "daemon/supervise/reconcile/reports.h"

#include "daemon/io/log/log.h"
#include "daemon/supervise/events/events.h"
#include "daemon/supervise/monitor/health.h"
#include "daemon/supervise/operations/operation.h"

#include <inttypes.h>

#define LAST_LINES 40

static char *what_is_missing(const struct instance *instance)
{
    const struct run *run = &instance->life.run;
    if (!run->executed)
        return xstrdup("could not be executed, since its filesystem did not answer");
    if (instance->process->private_port && !run->listening)
        return xstrdup("did not listen on the port in $PORT");
    if (health_problem(instance) && !run->healthy)
        return xasprintf("did not pass its health check (%s)", health_problem(instance));
    if (instance->process->release->config.wait_ready && !run->said_ready)
        return xstrdup("did not send 'ready'");
    return xstrdup(instance->must_listen && !run->listening ? "did not listen, as the old one did,"
                                                            : "did not pass its health check");
}

static void explain_overdue(struct instance *instance)
{
    AUTO_FREE char *missing = what_is_missing(instance);
    AUTO_FREE char *reason = xasprintf("%s within listen_timeout (%" PRId64 " ms)", missing,
                                       instance->process->release->config.listen_timeout);
    instance_set_reason(instance, reason);
    event_emit(instance->app, instance, EVENT_WARNING, "%s", reason);
}

static bool port_was_in_use(const struct strlist *lines)
{
    for (size_t i = 0; i < lines->count; i++)
        if (strstr(lines->items[i], "EADDRINUSE") ||
            strcasestr(lines->items[i], "address already in use"))
            return true;
    return false;
}

/* Whether another instance of the app may be holding the port for itself. */
static bool has_rival(const struct instance *instance)
{
    const struct release *release = instance_release(instance);
    if (release_is_cluster(release) || release->config.listen || !instance_is_listed(instance))
        return false;
    FOR_EACH_INSTANCE (instance->app, other)
        if (other != instance && instance_counts(other) && other->life.run.main_alive)
            return true;
    return false;
}

static const char *hint_for(const struct instance *instance, bool port_in_use)
{
    const struct lifecycle *life = &instance->life;
    if (port_in_use && has_rival(instance))
        return ": its port is in use. For instances to share one, set `instances` for a Node app, "
               "or `listen` for any other";
    if (port_in_use)
        return ": its port is in use";
    if (life->exit_status == 0 && life->run.ended_at > 0 && !life->run.faulted &&
        instance_is_listed(instance))
        return " right after its start. If it is a job, set autorestart to false "
               "(--no-autorestart)";
    return "";
}

static bool tell_of_failure(struct instance *instance)
{
    /* A stable run's output says nothing about a start. */
    if (!instance->app->expectations && instance->life.short_runs == 0)
        return false;
    AUTO_STRLIST struct strlist lines = {0};
    if (instance->process && instance->process->log)
        log_capture_last_lines(instance->process->log, LAST_LINES, &lines);
    bool port_in_use = port_was_in_use(&lines);
    const char *subject = roles[instance->role].subject;
    AUTO_FREE char *reason =
        xasprintf("%s%s%s%s", subject ? subject : "", subject ? " " : "",
                  instance->reason ? instance->reason : "failed", hint_for(instance, port_in_use));
    operations_note_failure(instance, reason, &lines);
    if (port_in_use && instance_is_listed(instance))
        instance_set_reason(instance, reason);
    return port_in_use && instance->life.run.ready_at == 0 && has_rival(instance);
}

static void warn(struct instance *instance, const char *text)
{
    event_emit(instance->app, instance, EVENT_WARNING, "%s", text);
    operations_note_warning(instance, text);
}

bool reports_tell(struct instance *instance, unsigned reports)
{
    const struct lifecycle *life = &instance->life;
    if (reports & REPORT_ONLINE) {
        instance_set_reason(instance, NULL);
        if (instance_is_listed(instance) || roles[instance->role].on_trial)
            event_emit(instance->app, instance, EVENT_ONLINE, "ready after %" PRId64 " ms",
                       life->run.ready_at - life->run.started_at);
    }
    if (reports & REPORT_READY_ASSUMED)
        warn(instance, "never sent 'ready' (wait_ready), but it listens, so it counts as online");
    if (reports & REPORT_FORCED)
        warn(instance, "did not stop within kill_timeout, and was killed with SIGKILL");
    if (reports & REPORT_UNKILLABLE)
        warn(instance, "has a process that SIGKILL does not end");
    if (reports & REPORT_OVERDUE)
        explain_overdue(instance);
    if (reports & REPORT_FAILED && life->phase == PHASE_ERRORED)
        event_emit(instance->app, instance, EVENT_ERRORED,
                   "gave up after %d short runs (max_restarts)", life->short_runs);
    bool failed = reports & (REPORT_FAILED | REPORT_OVERDUE) ||
                  (reports & REPORT_UNKILLABLE && life->run.main_alive);
    return failed && tell_of_failure(instance);
}
