#include "daemon/proc/credentials.h"

#include "daemon/keeper/descriptors.h"
#include "daemon/proc/vfork.h"

#include <errno.h>
#include <signal.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

struct borrowed_run {
    const struct credentials *credentials;
    bool share_descriptors;
    void (*work)(void *data);
    void *data;
    int cause;
};

/*
 * The real user stays root, so that the app's user can neither signal nor trace this process. The
 * calls are raw, because the C library's would change the daemon's threads as well.
 */
static int run_borrowed(void *data)
{
    struct borrowed_run *run = data;
    const struct credentials *to = run->credentials;
    bool ready = (run->share_descriptors || descriptors_keep_only_first(0)) &&
                 syscall(SYS_setgroups, to->group_count, to->groups) == 0 &&
                 syscall(SYS_setresgid, -1, to->gid, -1) == 0 &&
                 syscall(SYS_setresuid, -1, to->uid, -1) == 0;
    if (ready) {
        prctl(PR_SET_PDEATHSIG, SIGKILL);
        run->work(run->data);
    }
    run->cause = ready ? 0 : errno;
    return 0;
}

bool credentials_run_as(const struct credentials *credentials, bool share_descriptors,
                        void (*work)(void *data), void *data)
{
    if (!credentials || !credentials->change) {
        work(data);
        return true;
    }
    struct borrowed_run run = {credentials, share_descriptors, work, data, EINTR};
    pid_t child = vfork_run(run_borrowed, &run, 0);
    if (child < 0)
        return false;
    waitpid(child, NULL, __WCLONE);
    errno = run.cause;
    return run.cause == 0;
}

bool credentials_give_pipe(const struct credentials *owner, int pipe)
{
    return !owner || !owner->change || fchown(pipe, owner->uid, owner->gid) == 0;
}
