#include "cli/session.h"

#include "cli/output/output.h"
#include "src/base/text.h"
#include "src/os/environ.h"
#include "src/os/path.h"

static struct {
    struct client *client;
    bool failed;
    void (*on_event)(void *context, const json_t *event);
    void *event_context;
    int64_t seq;    /* up to where the events have come; -1 before a subscription */
    int64_t keeper; /* its pid then: with another, the numbers have begun again */
} session = {.seq = -1};

const char *session_host(const struct invocation *call)
{
    return call->hosts.count > 0 ? call->hosts.items[0] : NULL;
}

static void show_progress(const json_t *progress)
{
    const char *text = json_get_str(progress, "text");
    AUTO_FREE char *line =
        xasprintf("[%lld/%lld] %s", (long long)json_get_int(progress, "done", 0),
                  (long long)json_get_int(progress, "total", 0), text ? text : "");
    output_progress(line);
}

static void on_notification(UNUSED void *context, const char *method, const json_t *params)
{
    session.seq = json_get_int(params, "seq", session.seq);
    if (text_equal(method, "progress"))
        show_progress(params);
    else if (text_equal(method, "event") && session.on_event)
        session.on_event(session.event_context, params);
}

void session_on_event(void (*handler)(void *context, const json_t *event), void *context)
{
    session.on_event = handler;
    session.event_context = context;
}

bool session_subscribe(json_t *params, struct reply *reply, bool *lost)
{
    bool resuming = session.seq >= 0;
    json_put(params, "after", resuming ? json_integer(session.seq) : json_text("now"));
    /* Events can come with the reply, and are further on than it is. */
    session.seq = -1;
    if (!client_call(session.client, "subscribe", params, reply))
        return false;
    /* A daemon from before events had numbers answers true, and its successor begins at 1. */
    if (session.seq < 0)
        session.seq = json_get_int(reply->result, "seq", 0);
    int64_t keeper = json_get_int(client_daemon(session.client), "keeper_pid", 0);
    *lost = resuming && (json_get_bool(reply->result, "lost", true) || keeper != session.keeper);
    session.keeper = keeper;
    return true;
}

void session_warn(const struct client *client)
{
    const json_t *daemon = client_daemon(client), *notices = json_object_get(daemon, "notices");
    const char *version = json_get_str(daemon, "version");
    if (!text_equal(version, PACKAGE_VERSION))
        output_warning("the daemon is version %s and this pm is %s; run 'pm update', which "
                       "restarts no app",
                       version ? version : "unknown", PACKAGE_VERSION);
    for (size_t i = 0; i < json_array_size(notices); i++)
        output_warning("%s", json_string_value(json_array_get(notices, i)));
}

struct client *session_client(const struct invocation *call)
{
    if (session.client || session.failed)
        return session.client;
    struct client_options options = {
        .host = session_host(call),
        .start_daemon = true,
        .on_notification = on_notification,
    };
    AUTO_REPLY struct reply failure = {0};
    session.client = client_open(&options, &failure);
    session.failed = !session.client;
    if (session.failed)
        output_error("%s", failure.error.text);
    else if (!options.host) /* there, `pm bridge` warns */
        session_warn(session.client);
    return session.client;
}

json_t *session_call(const struct invocation *call, const char *method, json_t *params)
{
    struct client *client = session_client(call);
    if (!client) {
        json_decref(params);
        return NULL;
    }
    AUTO_REPLY struct reply reply = {0};
    if (client_call(client, method, params, &reply))
        return json_incref(reply.result);
    output_error("%s", reply.error.text);
    return NULL;
}

void session_close(void)
{
    client_close(session.client);
    session.client = NULL;
}

json_t *session_targets(const struct invocation *call, size_t first)
{
    json_t *params = json_object();
    if (first < call->args.count) {
        struct strlist targets = {.items = call->args.items + first,
                                  .count = call->args.count - first};
        json_put(params, "targets", json_from_strlist(&targets));
        session_add_folder(call, params);
    }
    return params;
}

void session_add_folder(const struct invocation *call, json_t *params)
{
    if (!session_host(call)) {
        AUTO_FREE char *here = path_current();
        json_put_str(params, "cwd", here);
    } else if (session_client(call)) {
        json_put_str(params, "cwd", client_remote_folder(session.client));
    }
}

void session_add_environment(const struct invocation *call, json_t *params)
{
    if (!session_host(call))
        json_put(params, "env", environ_to_json());
}
