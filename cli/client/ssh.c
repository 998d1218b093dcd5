/* Reaching another machine's daemon: the user's ssh runs `pm bridge` there. */
#include "cli/client/child.h"
#include "cli/client/transport.h"
#include "src/os/file.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <unistd.h>

void transport_ssh_command(struct strlist *argv, const char *host, const char *words)
{
    const char *program = getenv("PM_REMOTE_COMMAND");
    const char *const start[] = {"ssh", "-T", "--", host};
    for (size_t i = 0; i < COUNT_OF(start); i++)
        strlist_add(argv, start[i]);
    strlist_add_owned(argv, xasprintf("%s %s", program && *program ? program : "pm", words));
}

int transport_ssh(const char *host, bool start_daemon, pid_t *ssh, struct reply *failure)
{
    int ends[2];
    if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) != 0) {
        reply_fail(failure, CLIENT_UNREACHABLE, "cannot run ssh: %s", strerror(errno));
        return -1;
    }
    AUTO_STRLIST struct strlist argv = {0};
    transport_ssh_command(&argv, host, start_daemon ? "bridge --start" : "bridge");
    const struct redirection streams[] = {{ends[1], STDIN_FILENO}, {ends[1], STDOUT_FILENO}};
    *ssh = child_start((const char *const *)argv.items, streams, COUNT_OF(streams));
    fd_close(&ends[1]);
    if (*ssh < 0) {
        fd_close(&ends[0]);
        reply_fail(failure, CLIENT_UNREACHABLE, "cannot run ssh: %s", strerror(errno));
    }
    return ends[0];
}
