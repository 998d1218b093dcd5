/* Reaching the daemon of this machine's home, and starting it. */
#include "cli/client/home_owner.h"
#include "cli/client/transport.h"
#include "src/os/file.h"
#include "src/os/home.h"
#include "src/os/install.h"
#include "src/os/unix_socket.h"
#include "src/proto/protocol.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#define DEFAULT_PATIENCE_MS 10000
#define LONGEST_PATIENCE_S 86400

int transport_patience_ms(void)
{
    const char *chosen = getenv("PM_TIMEOUT");
    double seconds = chosen ? strtod(chosen, NULL) : 0;
    return seconds >= 0.01 && seconds <= LONGEST_PATIENCE_S ? (int)(seconds * 1000)
                                                            : DEFAULT_PATIENCE_MS;
}

static int connect_to(const char *address)
{
    int fd = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0);
    /* This bounds connect() as well as send(). */
    long patience = transport_patience_ms();
    struct timeval limit = {.tv_sec = patience / 1000, .tv_usec = patience % 1000 * 1000};
    if (fd >= 0 && (setsockopt(fd, SOL_SOCKET, SO_SNDTIMEO, &limit, sizeof limit) != 0 ||
                    !unix_socket_connect(fd, address)))
        fd_close(&fd);
    return fd;
}

/* Requests carry the caller's environment, so they go to no stranger. */
static bool peer_is_trusted(int fd)
{
    struct ucred peer;
    socklen_t size = sizeof peer;
    return getsockopt(fd, SOL_SOCKET, SO_PEERCRED, &peer, &size) == 0 &&
           (peer.uid == geteuid() || peer.uid == 0 || peer.uid == home_owner());
}

static int find_daemon(struct reply *failure)
{
    AUTO_FREE char *path = home_path(PROTOCOL_SOCKET_NAME);
    int fd = connect_to(path);
    int cause = errno;
    if (fd >= 0) {
        if (peer_is_trusted(fd))
            return fd;
        fd_close(&fd);
        reply_fail(failure, CLIENT_UNREACHABLE, "%s is served by a user who does not own %s", path,
                   home_folder());
        return -1;
    }
    /* Anyone can bind an abstract address: a stranger there counts as nobody. */
    AUTO_FREE char *abstract = protocol_abstract_address();
    fd = connect_to(abstract);
    if (fd >= 0 && peer_is_trusted(fd))
        return fd;
    fd_close(&fd);
    if (cause == ENOENT || cause == ECONNREFUSED)
        reply_fail(failure, CLIENT_NO_DAEMON, "no daemon is running in %s", home_folder());
    else if (cause == EAGAIN)
        reply_fail(failure, CLIENT_SILENT, "the daemon at %s accepts no connections", path);
    else
        reply_fail(failure, CLIENT_UNREACHABLE, "cannot connect to %s: %s", path, strerror(cause));
    return -1;
}

static _Noreturn void exec_daemon(int complaints)
{
    /* Out of the terminal's reach at once, so that Ctrl-C cannot end it half started. */
    setsid();
    int nothing = open("/dev/null", O_RDWR | O_CLOEXEC);
    dup2(nothing, STDIN_FILENO);
    dup2(nothing, STDOUT_FILENO);
    dup2(complaints, STDERR_FILENO);
    setenv("PM_HOME", home_folder(), true);
    AUTO_FREE char *program = install_program("pmd");
    struct error error;
    if (act_as_home_owner(&error)) {
        execl(program, program, "--detach", NULL);
        fail(&error, "%s: %s", program, strerror(errno));
    }
    dprintf(STDERR_FILENO, "%s", error.text);
    _exit(1);
}

static bool launch_daemon(struct reply *failure)
{
    AUTO_CLOSE int complaints = memfd_create("pmd-errors", MFD_CLOEXEC);
    pid_t child = complaints < 0 ? -1 : fork();
    if (child == 0)
        exec_daemon(complaints);
    int status = 0;
    if (child < 0 || waitpid(child, &status, 0) < 0)
        return reply_fail(failure, CLIENT_UNREACHABLE, "cannot start the daemon: %s",
                          strerror(errno));
    if (status == 0)
        return true;
    char cause[sizeof failure->error.text];
    ssize_t length = pread(complaints, cause, sizeof cause, 0);
    while (length > 0 && cause[length - 1] == '\n')
        length--;
    if (length <= 0)
        return reply_fail(failure, CLIENT_UNREACHABLE, "the daemon ended at once; see %s/pm.log",
                          home_folder());
    return reply_fail(failure, CLIENT_UNREACHABLE, "cannot start the daemon: %.*s", (int)length,
                      cause);
}

int transport_local(bool start_daemon, struct reply *failure)
{
    int fd = find_daemon(failure);
    if (fd >= 0 || !start_daemon || failure->code != CLIENT_NO_DAEMON || !launch_daemon(failure))
        return fd;
    failure->code = 0;
    return find_daemon(failure);
}
