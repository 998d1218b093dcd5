/* The commands that wait for things to happen: events and wait. */
#include "cli/output/output.h"
#include "cli/output/terminal.h"
#include "cli/session.h"
#include "cli/view/description.h"
#include "src/config/values.h"

#include <poll.h>
#include <stdio.h>
#include <unistd.h>

static void print_event(void *context, const json_t *event)
{
    const struct invocation *call = context;
    if (call->json) {
        output_json(event);
        return;
    }
    AUTO_BUF struct buf line = {0};
    event_render(event, true, terminal_wants_colour(STDOUT_FILENO), &line);
    output_data(&line);
}

/* True when the connection is lost; false when nobody reads the output any more. */
static bool relay_events(struct client *client)
{
    struct pollfd watched[] = {{client_fd(client), POLLIN, 0}, {STDOUT_FILENO, 0, 0}};
    do {
        if (fflush(stdout) != 0 || (poll(watched, COUNT_OF(watched), -1) > 0 && watched[1].revents))
            return false;
    } while (client_dispatch(client));
    return true;
}

static int64_t daemon_pid(const struct client *client)
{
    return json_get_int(client_daemon(client), "pid", 0);
}

static int run_events(struct invocation *call)
{
    session_on_event(print_event, call);
    json_auto_t *params = session_targets(call, 0);
    struct client *client = session_client(call);
    AUTO_REPLY struct reply reply = {0};
    bool lost;
    if (!client)
        return EXIT_FAILED;
    if (!session_subscribe(json_incref(params), &reply, &lost))
        return output_error("%s", reply.error.text);
    output_notice("following events; Ctrl-C ends this");
    json_put_bool(params, "ignore_missing", true);
    int64_t pid = daemon_pid(client);
    while (relay_events(client) && session_subscribe(json_incref(params), &reply, &lost)) {
        const char *what =
            daemon_pid(client) == pid ? "the connection was cut" : "the daemon was replaced";
        pid = daemon_pid(client);
        if (lost)
            output_warning("%s, and some events are missing", what);
        else
            output_notice("%s; no event was missed", what);
    }
    if (reply.code == CLIENT_NO_DAEMON)
        output_notice("the daemon has ended");
    else if (reply.code != 0)
        return output_error("%s", reply.error.text);
    return EXIT_DONE;
}

static int run_wait(struct invocation *call)
{
    const char *limit = flag_text(call, "timeout");
    int64_t timeout = 0;
    struct error error;
    if (limit && !parse_duration(limit, 1, &timeout, &error))
        return output_misuse("--timeout: %s", error.text);
    json_t *params = session_targets(call, 0);
    json_put_str(params, "status", flag_text(call, "status"));
    if (limit)
        json_put_int(params, "timeout", timeout);
    json_auto_t *instances = session_call(call, "wait", params);
    if (instances && call->json)
        output_json(instances);
    return instances ? EXIT_DONE : EXIT_FAILED;
}

const struct command events_command = {
    .name = "events",
    .usage = "[TARGET...]",
    .summary = "Follow starts, exits, health changes and reloads",
    .run = run_events,
    .max_args = ANY_NUMBER,
    .completes = COMPLETE_APPS,
};

static const struct flag wait_flags[] = {
    {"status", 0, "online|stopped|errored", "The status to wait for (online)"},
    {"timeout", 0, "TIME", "Fail after this long, such as 30s"},
    {0},
};

const struct command wait_command = {
    .name = "wait",
    .usage = "TARGET...",
    .summary = "Wait until apps have a status",
    .run = run_wait,
    .flags = wait_flags,
    .min_args = 1,
    .max_args = ANY_NUMBER,
    .completes = COMPLETE_APPS,
};
