#include "daemon/supervise/process/resolve.h"

#include "daemon/loop/background.h"

#include <errno.h>

#define RESOLVE_LIMIT_S 10

struct resolution {
    struct release *release;
    struct app_config config;
    resolve_done_fn *done;
    void *data;
    bool is_overdue;

    /* The thread's, until the job ends. */
    struct launch_plan made;
    bool resolved;
    struct strlist warnings;
    struct error error;
};

static void read_files(void *data)
{
    struct resolution *job = data;
    struct launch_plan *made = &job->made;
    if (job->config.env_file) {
        made->file_variables = launch_read_env_files(&job->config, &job->warnings, &job->error);
        if (!made->file_variables)
            return;
    }
    json_auto_t *environment = release_environment(job->release, made);
    job->resolved = launch_resolve(&made->launch, &job->config, environment, &job->error);
}

static void resolve(void *data)
{
    struct resolution *job = data;
    struct credentials *credentials = &job->made.credentials;
    if (credentials_resolve(credentials, job->config.uid, job->config.gid, &job->error) &&
        !credentials_run_as(credentials, false, read_files, job))
        fail(&job->error, "cannot read its files as its user: %s", strerror(errno));
}

static void on_overdue(void *data)
{
    struct resolution *job = data;
    AUTO_FREE char *problem = xasprintf(
        "its files in %s, or the list of users, did not answer within %d s; is a filesystem hung?",
        job->config.cwd, RESOLVE_LIMIT_S);
    job->is_overdue = true;
    if (job->done)
        job->done(job->data, problem, &(struct strlist){0});
}

static void on_resolved(void *data)
{
    struct resolution *job = data;
    if (job->resolved) {
        struct launch_plan *plan = launch_plan_share(&job->made);
        release_set_plan(job->release, plan);
        launch_plan_drop(plan);
    }
    if (job->done && !job->is_overdue)
        job->done(job->data, job->resolved ? NULL : job->error.text, &job->warnings);
    launch_plan_discard(&job->made);
    strlist_free(&job->warnings);
    release_drop(job->release);
    free(job);
}

void resolve_release(struct release *release, int count, resolve_done_fn *done, void *data)
{
    struct resolution *job = xmalloc(sizeof *job);
    *job = (struct resolution){release_hold(release), release->config, done, .data = data};
    if (count > 0)
        job->config.instances = count;
    /* So that the retries of an app whose disk hangs take one thread, and not one each. */
    AUTO_FREE char *queue =
        xasprintf("resolve %s %s %s", job->config.name, job->config.cwd, job->config.script);
    background_run_within(queue, RESOLVE_LIMIT_S * 1000, resolve, on_overdue, on_resolved, job);
}
