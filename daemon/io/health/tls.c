#include "daemon/io/health/tls.h"

#include "src/os/file.h"
#include "src/os/install.h"

#include <errno.h>
#include <string.h>
#include <sys/socket.h>
#include <unistd.h>

struct subprocess *tls_wrap(int *connection, const char *host,
                            const struct credentials *credentials, subprocess_done_fn *done,
                            void *data, struct error *error)
{
    int plain[2];
    if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, plain) < 0) {
        fail(error, "cannot create a socket: %s", strerror(errno));
        return NULL;
    }
    AUTO_FREE char *program = install_helper("pm-tls");
    struct spawn spawn = {
        .program = program,
        .argv = (char *const[]){program, (char *)host, NULL},
        .envp = (char *const[]){NULL},
        .folder = "/",
        .fds = {plain[1], plain[1], SUBPROCESS_CAPTURE, *connection},
        .fd_count = 4,
        .credentials = credentials,
        .umask = -1,
    };
    struct subprocess *subprocess = subprocess_run(&spawn, 0, done, data, error);
    close(plain[1]);
    close(*connection);
    *connection = plain[0];
    return subprocess;
}
