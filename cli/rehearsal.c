#include "cli/rehearsal.h"

#include "cli/filesystem.h"
#include "src/os/account.h"

#include <grp.h>
#include <sys/fsuid.h>
#include <unistd.h>

static bool read_files(struct rehearsal *rehearsal, const struct app_config *config,
                       const json_t *caller, struct error *error)
{
    rehearsal->from_files = launch_read_env_files(config, &rehearsal->warnings, error);
    json_auto_t *environment = launch_environment(config, caller, rehearsal->from_files);
    struct launch launch;
    if (!rehearsal->from_files || !launch_resolve(&launch, config, environment, error))
        return false;
    rehearsal->launch = launch;
    return true;
}

bool rehearsal_run(struct rehearsal *rehearsal, const struct app_config *config,
                   const json_t *caller, struct error *error)
{
    *rehearsal = (struct rehearsal){0};
    if (!filesystem_answers(config->cwd))
        return fail(error, "%s does not answer; is its filesystem hung?", config->cwd);
    struct credentials user;
    struct error cause;
    /* An account that is missing here may exist on the machine that the config is for. */
    if (geteuid() != 0 || !config->uid ||
        !credentials_resolve(&user, config->uid, config->gid, &cause))
        return read_files(rehearsal, config, caller, error);

    setgroups(user.group_count, user.groups);
    setfsgid(user.gid);
    setfsuid(user.uid);
    bool resolved = read_files(rehearsal, config, caller, &cause);
    setfsuid(0);
    setfsgid(getegid());
    setgroups(0, NULL);
    credentials_free(&user);
    return resolved || fail(error, "%s (as user %s)", cause.text, config->uid);
}

void rehearsal_free(struct rehearsal *rehearsal)
{
    launch_free(&rehearsal->launch);
    json_decref(rehearsal->from_files);
    strlist_free(&rehearsal->warnings);
}
