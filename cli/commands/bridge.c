/* The far end of --host: joins standard input and output to this machine's daemon. */
#include "cli/client/transport.h"
#include "cli/output/output.h"
#include "cli/session.h"
#include "src/os/file.h"
#include "src/os/path.h"

#include <errno.h>
#include <poll.h>
#include <stdio.h>
#include <unistd.h>

static bool copy_some(int from, int to)
{
    static char bytes[64 * 1024];
    ssize_t size = read(from, bytes, sizeof bytes);
    return size > 0 ? fd_write_all(to, bytes, size) : size < 0 && errno == EINTR;
}

static void relay(int daemon)
{
    struct pollfd ends[] = {{daemon, POLLIN, 0}, {STDIN_FILENO, POLLIN, 0}};
    while (poll(ends, COUNT_OF(ends), -1) > 0) {
        if (ends[0].revents && !copy_some(daemon, STDOUT_FILENO))
            return;
        if (ends[1].revents && !copy_some(STDIN_FILENO, daemon))
            return;
    }
}

static int run_bridge(struct invocation *call)
{
    struct client_options options = {.start_daemon = flag_given(call, "start"),
                                     .any_protocol = true};
    AUTO_REPLY struct reply failure = {0};
    struct client *client = client_open(&options, &failure);
    AUTO_FREE char *here = path_current();
    json_auto_t *message =
        client ? json_pack("{s:s, s:s, s:{s:o}}", "jsonrpc", "2.0", "method", BRIDGE_GREETING,
                           "params", "cwd", json_text(here ? here : "/"))
               : json_pack("{s:s, s:n, s:{s:i, s:o}}", "jsonrpc", "2.0", "id", "error", "code",
                           failure.code, "message", json_text(failure.error.text));
    /* The shell's start-up files may have left a line unfinished. */
    putchar('\n');
    output_json(message);
    fflush(stdout);
    if (!client)
        return EXIT_FAILED;
    if (options.start_daemon)
        session_warn(client);
    relay(client_fd(client));
    client_close(client);
    return EXIT_DONE;
}

static const struct flag flags[] = {
    {"start", 0, NULL, "Start the daemon if needed"},
    {0},
};

const struct command bridge_command = {
    .name = "bridge",
    .run = run_bridge,
    .flags = flags,
    .local_only = true,
};
