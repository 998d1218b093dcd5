#include "daemon/proc/credentials.h"

#include "daemon/keeper/keeper.h"
#include "src/base/text.h"

#include <grp.h>
#include <pwd.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/fsuid.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <unistd.h>

static bool to_id(const char *text, int64_t *id)
{
    return text_to_int(text, id) && *id >= 0 && *id < (uid_t)-1;
}

static void load_groups(struct credentials *credentials)
{
    credentials->group_count = 1;
    credentials->groups = xmalloc(sizeof(gid_t));
    credentials->groups[0] = credentials->gid;
    while (credentials->user && getgrouplist(credentials->user, credentials->gid,
                                             credentials->groups, &credentials->group_count) < 0)
        credentials->groups =
            xreallocarray(credentials->groups, credentials->group_count, sizeof(gid_t));
}

bool credentials_resolve(struct credentials *credentials, const char *user, const char *group,
                         struct error *error)
{
    *credentials = (struct credentials){.uid = geteuid(), .gid = getegid()};
    if (!user && !group)
        return true;

    int64_t uid = geteuid(), gid = 0;
    if (group && !to_id(group, &gid)) {
        const struct group *entry = getgrnam(group);
        if (!entry)
            return fail(error, "gid: there is no group '%s'", group);
        gid = entry->gr_gid;
    }
    bool numeric = !user || to_id(user, &uid);
    const struct passwd *account = numeric ? getpwuid((uid_t)uid) : getpwnam(user);
    if (!account && !numeric)
        return fail(error, "uid: there is no user '%s'", user);
    credentials->uid = account ? account->pw_uid : (uid_t)uid;
    credentials->gid = group ? (gid_t)gid : account ? account->pw_gid : (gid_t)uid;
    credentials->change = geteuid() == 0;
    if (!credentials->change && (credentials->uid != geteuid() || credentials->gid != getegid()))
        return fail(error, "only a daemon that runs as root can change uid or gid");
    if (account) {
        credentials->user = xstrdup(account->pw_name);
        credentials->home = xstrdup(account->pw_dir);
    }
    load_groups(credentials);
    return true;
}

void credentials_free(struct credentials *credentials)
{
    free(credentials->groups);
    free(credentials->user);
    free(credentials->home);
    *credentials = (struct credentials){0};
}

static gid_t *own_groups;
static int own_group_count;

void credentials_borrow(const struct credentials *credentials)
{
    if (!credentials->change)
        return;
    own_groups = xreallocarray(own_groups, getgroups(0, NULL), sizeof(gid_t));
    own_group_count = getgroups(getgroups(0, NULL), own_groups);
    /* The raw call changes this thread alone. */
    syscall(SYS_setgroups, credentials->group_count, credentials->groups);
    setfsgid(credentials->gid);
    setfsuid(credentials->uid);
}

void credentials_return(const struct credentials *credentials)
{
    if (!credentials->change)
        return;
    setfsuid(geteuid());
    setfsgid(getegid());
    syscall(SYS_setgroups, own_group_count, own_groups);
    /* A change of identity resets both. */
    prctl(PR_SET_DUMPABLE, 1);
    prctl(PR_SET_PDEATHSIG, SIGNAL_FROM_KEEPER);
}

const char *credentials_user_name(uid_t uid)
{
    static char name[64];
    static uid_t known;
    if (*name && known == uid)
        return name;
    const struct passwd *account = getpwuid(uid);
    known = uid;
    if (account)
        snprintf(name, sizeof name, "%s", account->pw_name);
    else
        snprintf(name, sizeof name, "%u", uid);
    return name;
}

bool credentials_give_pipe(const struct credentials *owner, int pipe)
{
    return !owner || !owner->change || fchown(pipe, owner->uid, owner->gid) == 0;
}
