/* Reaching another machine's daemon: the user's ssh runs `pm bridge` there. */
#include "cli/client/transport.h"
#include "src/os/file.h"

#include <errno.h>
#include <spawn.h>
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
    char *argv[] = {"ssh", "-T", "--", (char *)host, command, NULL};

    posix_spawn_file_actions_t actions;
    posix_spawn_file_actions_init(&actions);
    posix_spawn_file_actions_adddup2(&actions, ends[1], STDIN_FILENO);
    posix_spawn_file_actions_adddup2(&actions, ends[1], STDOUT_FILENO);
    int cause = posix_spawnp(ssh, argv[0], &actions, NULL, argv, environ);
    posix_spawn_file_actions_destroy(&actions);
    fd_close(&ends[1]);
    if (cause) {
        fd_close(&ends[0]);
        reply_fail(failure, CLIENT_UNREACHABLE, "cannot run ssh: %s", strerror(cause));
    }
    return ends[0];
}
