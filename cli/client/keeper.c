#include "cli/client/keeper.h"

#include "src/base/text.h"
#include "src/os/file.h"
#include "src/os/home.h"
#include "src/proto/protocol.h"

#include <dirent.h>
#include <errno.h>
#include <poll.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

/* The apps may take their kill_timeout. */
#define PATIENCE_S 60

static bool holds_lock(const char *pid, const struct stat *lock)
{
    AUTO_FREE char *name_path = xasprintf("/proc/%s/comm", pid);
    AUTO_FREE char *lock_path = xasprintf("/proc/%s/fd/%d", pid, KEEPER_LOCK_FD);
    AUTO_BUF struct buf name = {0};
    struct stat held;
    return file_read(name_path, &name, 64) && text_equal(buf_str(&name), KEEPER_NAME "\n") &&
           stat(lock_path, &held) == 0 && file_is_same(&held, lock);
}

/* A pidfd, or -1. */
static int find_keeper(void)
{
    AUTO_FREE char *path = home_path(HOME_LOCK_NAME);
    struct stat lock;
    DIR *processes = stat(path, &lock) == 0 ? opendir("/proc") : NULL;
    if (!processes)
        return -1;
    int pidfd = -1;
    for (const struct dirent *entry; pidfd < 0 && (entry = readdir(processes));)
        if (holds_lock(entry->d_name, &lock))
            pidfd = (int)syscall(SYS_pidfd_open, strtol(entry->d_name, NULL, 10), 0);
    closedir(processes);
    return pidfd;
}

bool keeper_terminate(struct error *error)
{
    AUTO_CLOSE int keeper = find_keeper();
    if (keeper < 0)
        return fail(error, "no " KEEPER_NAME " process of this user holds %s", home_folder());
    if (syscall(SYS_pidfd_send_signal, keeper, SIGTERM, NULL, 0) < 0)
        return fail(error, "cannot signal its keeper: %s", strerror(errno));
    syscall(SYS_pidfd_send_signal, keeper, SIGCONT, NULL, 0);
    return poll(&(struct pollfd){.fd = keeper, .events = POLLIN}, 1, PATIENCE_S * 1000) > 0 ||
           fail(error, "its keeper has not ended %d s after SIGTERM", PATIENCE_S);
}
