/* Checks of the running daemon and its apps. */
#include "cli/rehearsal.h"
#include "cli/system/doctor.h"
#include "cli/system/systemd.h"
#include "src/base/text.h"
#include "src/os/file.h"
#include "src/os/install.h"

#include <pwd.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>

static char *daemon_proc_path(const struct checkup *checkup, const char *name)
{
    return xasprintf("/proc/%d/%s", (int)json_get_int(checkup->daemon, "pid", 0), name);
}

void check_versions(struct checkup *checkup)
{
    const char *version = json_get_str(checkup->daemon, "version");
    AUTO_FREE char *installed_path = install_program("pmd");
    AUTO_FREE char *running_path = daemon_proc_path(checkup, "exe");
    struct stat installed, running;
    if (stat(installed_path, &installed) != 0) {
        finding(checkup, VERDICT_PROBLEM, "%s is missing", installed_path);
        cure(checkup, "install pm again");
    } else if (!text_equal(version, PACKAGE_VERSION)) {
        finding(checkup, VERDICT_PROBLEM, "pm is %s, but the daemon is %s", PACKAGE_VERSION,
                version);
        cure(checkup, "pm update");
    } else if (stat(running_path, &running) == 0 &&
               (running.st_dev != installed.st_dev || running.st_ino != installed.st_ino)) {
        finding(checkup, VERDICT_WARNING, "the daemon runs another build than %s", installed_path);
        cure(checkup, "pm update");
    } else {
        finding(checkup, VERDICT_OK, "pm and the daemon are both %s", version);
    }
}

void check_descriptors(struct checkup *checkup)
{
    size_t count = json_array_size(checkup->instances);
    size_t most = json_get_int(checkup->daemon, "max_instances", 0);
    /* A reload needs room for successors. */
    bool tight = count >= most - most / 5;
    finding(checkup, tight ? VERDICT_WARNING : VERDICT_OK,
            "%zu of the %zu instances that the daemon's limit allows", count, most);
    if (tight)
        cure(checkup, "raise `ulimit -Hn`, or LimitNOFILE in the unit, and start the daemon anew");
}

/* The daemon marks each app's processes with a huge soft value of one of these limits. */
void check_children(struct checkup *checkup)
{
    static const int resources[] = {RLIMIT_LOCKS, RLIMIT_RSS, RLIMIT_RTTIME};
    pid_t daemon = (pid_t)json_get_int(checkup->daemon, "pid", 0);
    for (size_t i = 0; i < COUNT_OF(resources); i++) {
        struct rlimit limit;
        if (prlimit(daemon, resources[i], NULL, &limit) < 0)
            return;
        if (limit.rlim_max >= INT64_MAX) {
            finding(checkup, VERDICT_OK, "a stop finds those that have left their session");
            return;
        }
    }
    finding(checkup, VERDICT_WARNING,
            "the daemon's limits leave no room to mark processes, so without a delegated cgroup a "
            "child that leaves its session outlives a stop");
    cure(checkup,
         "make `ulimit -Hx`, or LimitLOCKS in the unit, unlimited, and start the daemon anew");
}

/* The innermost service in the daemon's cgroup path. Allocated, or NULL. */
static char *find_unit(const struct checkup *checkup, bool *user_manager)
{
    AUTO_FREE char *path = daemon_proc_path(checkup, "cgroup");
    AUTO_BUF struct buf groups = {0};
    if (!file_read(path, &groups, 65536) || groups.length == 0)
        return NULL;
    *user_manager = strstr(groups.data, "/user@") != NULL;
    const char *unit = NULL;
    char *rest = groups.data;
    for (const char *part; (part = strsep(&rest, "/\n"));)
        if (text_ends_with(part, ".service"))
            unit = part;
    return unit ? xstrdup(unit) : NULL;
}

static void check_unit(struct checkup *checkup, const char *unit, bool user_manager)
{
    const struct passwd *user = getpwuid(geteuid());
    if (!systemd_is_enabled(user_manager, unit)) {
        finding(checkup, VERDICT_WARNING, "%s is not enabled, so no app starts at boot", unit);
        cure(checkup, "%s enable '%s'", user_manager ? "systemctl --user" : "sudo systemctl", unit);
    } else if (user_manager && user && !systemd_lingers(user->pw_name)) {
        finding(checkup, VERDICT_WARNING, "%s runs only while you are logged in", unit);
        cure(checkup, "loginctl enable-linger");
    } else {
        finding(checkup, VERDICT_OK, "%s starts the apps at boot", unit);
    }
}

void check_boot(struct checkup *checkup)
{
    const char *supervisor = json_get_str(checkup->daemon, "supervisor");
    if (!supervisor || text_equal(supervisor, "none")) {
        finding(checkup, VERDICT_WARNING, "no service runs the daemon, to start the apps at boot");
        cure(checkup, systemd_is_running() ? "pm startup"
                                           : "pm startup where there is systemd; otherwise have "
                                             "the init system run `pmd --service`");
        return;
    }
    bool user_manager = false;
    AUTO_FREE char *unit =
        text_equal(supervisor, "service") ? find_unit(checkup, &user_manager) : NULL;
    if (unit && systemd_is_running())
        check_unit(checkup, unit, user_manager);
    else
        finding(checkup, VERDICT_OK, "left to whatever started the daemon");
}

static bool could_start(const json_t *instance, struct error *error)
{
    struct app_config config;
    app_config_load(&config, json_object_get(instance, "settings"));
    struct rehearsal start;
    bool could = rehearsal_run(&start, &config, json_object_get(instance, "env"), error);
    rehearsal_free(&start);
    return could;
}

void check_apps(struct checkup *checkup)
{
    size_t apps = 0, broken = 0, i;
    const json_t *instance;
    json_array_foreach (checkup->instances, i, instance) {
        if (json_get_int(instance, "index", 0) != 0)
            continue;
        apps++;
        struct error error;
        if (could_start(instance, &error))
            continue;
        broken++;
        const char *name = json_get_str(instance, "name");
        finding(checkup, VERDICT_PROBLEM, "%s could not start again: %s", name, error.text);
        cure(checkup, "put it back or, from a shell whose PATH has it: pm reload %s --update-env",
             name);
    }
    if (apps > 0 && broken == 0)
        finding(checkup, VERDICT_OK, "every script and interpreter is in place");
}
