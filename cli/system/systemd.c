#include "cli/system/systemd.h"

#include "cli/client/child.h"

#include <errno.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

static bool run(const char *const argv[], const char *verb, struct error *error)
{
    pid_t pid = child_start(argv, NULL, 0);
    if (pid < 0)
        return fail(error, "cannot run %s: %s", argv[0], strerror(errno));
    int status;
    if (waitpid(pid, &status, 0) != pid || status != 0)
        return fail(error, "%s %s failed", argv[0], verb);
    return true;
}

bool systemd_is_running(void)
{
    return access("/run/systemd/system", F_OK) == 0;
}

bool systemctl(bool user_manager, const char *verb, const char *unit, struct error *error)
{
    const char *manager = user_manager ? "--user" : "--system";
    const char *argv[] = {"systemctl", manager, "--quiet", "--", verb, unit, NULL};
    return run(argv, verb, error);
}

bool systemd_is_enabled(bool user_manager, const char *unit)
{
    /* With --root it reads the files itself, so an ordinary user needs no message bus. */
    const char *where = user_manager ? "--user" : "--root=/";
    const char *argv[] = {"systemctl", where, "--quiet", "--", "is-enabled", unit, NULL};
    struct error ignored;
    return run(argv, "is-enabled", &ignored);
}

bool systemd_lingers(const char *user)
{
    AUTO_FREE char *flag = xasprintf("/var/lib/systemd/linger/%s", user);
    return access(flag, F_OK) == 0;
}

bool systemd_enable_linger(struct error *error)
{
    const char *argv[] = {"loginctl", "enable-linger", NULL};
    return run(argv, argv[1], error);
}
