#include "daemon/proc/exit_status.h"

#include "src/config/values.h"

#include <sys/wait.h>

static const char *ending_signal(int status)
{
    const char *name = signal_name(WTERMSIG(status));
    return name ? name : "a signal";
}

char *exit_status_text(int status)
{
    if (status < 0)
        return xstrdup("exited with an unknown status");
    if (WIFEXITED(status))
        return xasprintf("exited with code %d", WEXITSTATUS(status));
    return xasprintf("killed by %s%s", ending_signal(status),
                     WCOREDUMP(status) ? " (core dumped)" : "");
}

void exit_status_put(json_t *object, int status)
{
    if (status >= 0 && WIFEXITED(status))
        json_put_int(object, "exit_code", WEXITSTATUS(status));
    else if (status >= 0)
        json_put_str(object, "exit_signal", ending_signal(status));
}

int exit_status_code(int status)
{
    return status < 0 ? 1 : WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status);
}
