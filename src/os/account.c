#include "src/os/account.h"

#include "src/base/text.h"

#include <errno.h>
#include <grp.h>
#include <pwd.h>
#include <stdlib.h>
#include <unistd.h>

#define ENTRY_SIZE 1024

static bool to_id(const char *text, int64_t *id)
{
    return text_to_int(text, id) && *id >= 0 && *id < (uid_t)-1;
}

struct account {
    struct passwd entry;
    char *text; /* that the entry points into */
};

/* By name, or else by number. */
static bool find_account(struct account *account, const char *name, uid_t uid)
{
    struct passwd *found = NULL;
    for (size_t size = ENTRY_SIZE, result = ERANGE; result == ERANGE; size *= 2) {
        account->text = xreallocarray(account->text, size, 1);
        result = name ? getpwnam_r(name, &account->entry, account->text, size, &found)
                      : getpwuid_r(uid, &account->entry, account->text, size, &found);
    }
    return found != NULL;
}

static bool find_group(const char *name, int64_t *gid)
{
    struct group entry, *found = NULL;
    for (size_t size = ENTRY_SIZE, result = ERANGE; result == ERANGE; size *= 2) {
        AUTO_FREE char *text = xmalloc(size);
        result = getgrnam_r(name, &entry, text, size, &found);
    }
    if (found)
        *gid = entry.gr_gid;
    return found != NULL;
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
    if (group && !to_id(group, &gid) && !find_group(group, &gid))
        return fail(error, "gid: there is no group '%s'", group);
    bool numeric = !user || to_id(user, &uid);
    struct account found = {0};
    const struct passwd *account =
        find_account(&found, numeric ? NULL : user, (uid_t)uid) ? &found.entry : NULL;
    AUTO_FREE UNUSED char *text = found.text;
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

void credentials_copy(struct credentials *copy, const struct credentials *credentials)
{
    *copy = *credentials;
    copy->groups = xcalloc(credentials->group_count + 1, sizeof(gid_t));
    for (int i = 0; i < credentials->group_count; i++)
        copy->groups[i] = credentials->groups[i];
    copy->user = credentials->user ? xstrdup(credentials->user) : NULL;
    copy->home = credentials->home ? xstrdup(credentials->home) : NULL;
}

char *credentials_name_of(uid_t uid)
{
    struct account account = {0};
    char *name = find_account(&account, NULL, uid) ? xstrdup(account.entry.pw_name) : NULL;
    free(account.text);
    return name;
}
