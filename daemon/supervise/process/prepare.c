#include "daemon/supervise/process/prepare.h"

#include "daemon/io/log/log.h"
#include "daemon/loop/background.h"
#include "daemon/supervise/process/resolve.h"
#include "daemon/supervise/reconcile/reconcile.h"
#include "daemon/supervise/reconcile/transition.h"

/* A log that does not answer is no reason not to run. */
#define LOG_CHECK_LIMIT_MS 2000

struct log_check {
    int key;
    struct log_paths paths;
    bool is_overdue;
    bool passed;
    struct error error;
};

/* The paths of the checks that are overdue, so that a crash loop does not add to them. */
static json_t *hung_logs;

static void carry_on(struct instance *instance, const char *problem)
{
    if (instance->life.phase != PHASE_QUEUED)
        return;
    if (problem)
        instance_command(instance, INPUT_SPAWN_FAILED, problem);
    else
        reconcile_instance(instance);
}

static void on_resolved(void *data, const char *problem, UNUSED const struct strlist *warnings)
{
    struct release *release = data;
    struct app *app = app_find(release->config.name);
    release->is_resolving = false;
    if (app) {
        reconcile_app(app);
        FOR_EACH_INSTANCE (app, instance)
            if (instance_release(instance) == release)
                carry_on(instance, problem);
    }
    release_drop(release);
}

void prepare_description(struct release *release)
{
    if (!release->is_resolving)
        resolve_release(release_hold(release), 0, on_resolved, release);
    release->is_resolving = true;
}

bool prepare_plan(struct instance *instance)
{
    struct release *release = instance_release(instance);
    /* The relay needs only the user. */
    if (release->plan_is_fresh || (release->plan && instance_program(instance) == PROGRAM_RELAY))
        return true;
    prepare_description(release);
    return false;
}

static void check_logs(void *data)
{
    struct log_check *check = data;
    check->passed = log_paths_check(&check->paths, &check->error);
}

static void end_check(int key, const char *problem)
{
    struct instance *instance = instance_by_key(key);
    if (!instance)
        return;
    bool usable = !problem && instance->life.phase == PHASE_QUEUED;
    instance->log_check = usable ? LOG_CHECK_PASSED : LOG_CHECK_NONE;
    carry_on(instance, problem);
}

static void on_check_overdue(void *data)
{
    struct log_check *check = data;
    check->is_overdue = true;
    hung_logs = hung_logs ? hung_logs : json_object();
    json_put_bool(hung_logs, check->paths.out, true);
    end_check(check->key, NULL);
}

static void on_checked(void *data)
{
    struct log_check *check = data;
    if (check->is_overdue)
        json_object_del(hung_logs, check->paths.out);
    else
        end_check(check->key, check->passed ? NULL : check->error.text);
    log_paths_free(&check->paths);
    free(check);
}

bool prepare_logs(struct instance *instance)
{
    /* The replacement of a process that ran well must not wait for this. */
    bool needed = instance_program(instance) != PROGRAM_RELAY &&
                  (instance->commanded || instance->life.short_runs > 0);
    if (!needed || instance->log_check != LOG_CHECK_NONE)
        return !needed || instance->log_check == LOG_CHECK_PASSED;
    struct log_check *check = xcalloc(1, sizeof *check);
    check->key = instance->key;
    log_paths_resolve(&check->paths, &instance_release(instance)->config, instance->id);
    if (json_object_get(hung_logs, check->paths.out)) {
        log_paths_free(&check->paths);
        free(check);
        return true;
    }
    instance->log_check = LOG_CHECK_UNDER_WAY;
    background_run_within(NULL, LOG_CHECK_LIMIT_MS, check_logs, on_check_overdue, on_checked,
                          check);
    return false;
}
