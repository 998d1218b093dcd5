/* Reaching another machine's daemon: the user's ssh runs `pm bridge` there. */
#include "cli/client/child.h"
#include "cli/client/transport.h"
#include "src/os/file.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <unistd.h>

int transport_ssh(const char *host, bool start_daemon, pid_t *ssh, struct reply *failure)
{
    int ends[2];
    if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) != 0) {
        reply_fail(failure, CLIENT_UNREACHABLE, "cannot run ssh: %s", strerror(errno));
        return -1;
    }
    /* Nothing from the command line goes to the far shell: it all travels as JSON. */
    const char *program = getenv("PM_REMOTE_COMMAND");
    AUTO_FREE char *command = xasprintf("%s bridge%s", program && *program ? program : "pm",
                                        start_daemon ? " --start" : "");
    const char *argv[] = {"ssh", "-T", "--", host, command, NULL};
    const struct redirection streams[] = {{ends[1], STDIN_FILENO}, {ends[1], STDOUT_FILENO}};
    *ssh = child_start(argv, streams, COUNT_OF(streams));
    fd_close(&ends[1]);
    if (*ssh < 0) {
        fd_close(&ends[0]);
        reply_fail(failure, CLIENT_UNREACHABLE, "cannot run ssh: %s", strerror(errno));
    }
    return ends[0];
}
