/* ping, update and kill. */
#include "cli/client/keeper.h"
#include "cli/client/transport.h"
#include "cli/output/output.h"
#include "cli/session.h"
#include "src/os/install.h"

#include <poll.h>

static int run_ping(struct invocation *call)
{
    const struct client *client = session_client(call);
    if (!client)
        return EXIT_FAILED;
    const json_t *daemon = client_daemon(client);
    if (call->json)
        output_json(daemon);
    else
        output_line("pong from pmd %s, pid %lld", json_get_str(daemon, "version"),
                    (long long)json_get_int(daemon, "pid", 0));
    return EXIT_DONE;
}

/* Calls a daemon of any version, and starts none. Returns the client, or NULL. */
static struct client *call_any_daemon(const struct invocation *call, json_t *params,
                                      struct reply *reply)
{
    struct client_options options = {.host = session_host(call), .any_protocol = true};
    struct client *client = client_open(&options, reply);
    if (client)
        client_call(client, call->command->name, json_incref(params), reply);
    return client;
}

static int report(const struct invocation *call, const struct reply *reply, const char *done)
{
    bool absent = reply->code == CLIENT_NO_DAEMON;
    if (reply->code != 0 && !absent)
        return output_error("%s", reply->error.text);
    json_auto_t *result =
        json_is_object(reply->result) ? json_incref(reply->result) : json_object();
    json_put_bool(result, "was_running", !absent);
    if (call->json)
        output_json(result);
    else
        output_notice("%s", absent ? reply->error.text : done);
    return EXIT_DONE;
}

static int run_update(struct invocation *call)
{
    json_auto_t *params = json_object();
    AUTO_FREE char *program = session_host(call) ? NULL : install_program("pmd");
    json_put_str(params, "program", program);
    AUTO_REPLY struct reply reply = {0};
    client_close(call_any_daemon(call, params, &reply));
    const char *version = json_get_str(reply.result, "version");
    AUTO_FREE char *done = xasprintf("the daemon is now version %s; no app was restarted",
                                     version ? version : "unknown");
    return report(call, &reply, done);
}

/* The connection closes once the home is free for another daemon. */
static void await_close(struct client *client, struct reply *reply)
{
    struct pollfd input = {.fd = client_fd(client), .events = POLLIN};
    do {
        if (poll(&input, 1, transport_patience_ms()) == 0) {
            reply_fail(reply, CLIENT_SILENT, "the apps are stopped, but the daemon has not ended");
            return;
        }
    } while (client_dispatch(client));
}

static int run_kill(struct invocation *call)
{
    json_auto_t *params = json_object();
    json_put_bool(params, "keep_list", flag_given(call, "keep-list"));
    AUTO_REPLY struct reply reply = {0};
    output_progress("stopping the apps");
    struct client *client = call_any_daemon(call, params, &reply);
    if (reply.code == 0)
        await_close(client, &reply);
    client_close(client);
    bool unanswered = reply.code == CLIENT_SILENT || reply.code == CLIENT_CUT_OFF ||
                      reply.code == CLIENT_UNREACHABLE;
    if (!unanswered || session_host(call))
        return report(call, &reply, "stopped every app and the daemon");
    struct error error;
    if (!keeper_terminate(&error))
        return output_error("%s; and %s", reply.error.text, error.text);
    reply_free(&reply);
    return report(call, &reply,
                  "the daemon did not answer in time, so it and the apps were ended by signal");
}

const struct command ping_command = {
    .name = "ping",
    .summary = "Check that the daemon answers, starting it if needed",
    .run = run_ping,
};

const struct command update_command = {
    .name = "update",
    .aliases = "updatePM2",
    .summary = "Move the daemon to the installed version, restarting no app",
    .run = run_update,
};

static const struct flag kill_flags[] = {
    {"keep-list", 0, NULL, "Keep the stored list, for the next daemon"},
    {0},
};

const struct command kill_command = {
    .name = "kill",
    .summary = "Stop every app, and the daemon",
    .run = run_kill,
    .flags = kill_flags,
};
