/*
 * Whatever a client sends, it gets whole lines of JSON back and its connection ends. Requests go
 * through the real dispatch, parameter checks and target selection, over a few stopped apps. Every
 * handler but that of `subscribe` is replaced, so nothing is started, signalled or written.
 */
#include "daemon/control/event_filter.h"
#include "daemon/control/methods.h"
#include "daemon/control/targets.h"
#include "daemon/supervise/events/events.h"
#include "src/os/file.h"

#include <assert.h>
#include <string.h>
#include <sys/socket.h>
#include <uv.h>

static bool subscribed;

static void do_nothing(void)
{
}

static json_t *event_about(const struct app *app, int id)
{
    return json_pack("{s:o,s:i}", "name", json_text(app->name), "id", id);
}

/* A command and a subscriber must take the same targets to mean the same instances. */
static void compare_with_filter(struct call *call, const struct intlist *ids)
{
    AUTO_TARGET_LIST struct target_list targets = {0};
    bool read = targets_read(call, &targets);
    assert(read);
    struct event_filter *filter = event_filter_new(&targets);
    FOR_EACH_APP (app)
        FOR_EACH_INSTANCE (app, instance) {
            json_auto_t *event = event_about(app, instance->id);
            AUTO_BUF struct buf script = {0};
            struct event_source source = event_source_of(event, &script);
            assert(event_filter_passes(filter, &source) == intlist_contains(ids, instance->id));
        }
    event_filter_free(filter);
}

static void select_only(struct call *call)
{
    json_auto_t *selection = targets_select(call, true);
    if (!selection)
        return;
    AUTO_INTLIST struct intlist ids = {0};
    selection_add_ids(selection, &ids);
    compare_with_filter(call, &ids);
    call_reply(call, json_pack("[OO?]", selection, call->params));
}

static void subscribe(struct call *call)
{
    subscribed = true;
    method_subscribe(call);
}

static void add_app(const char *name, const char *namespace, const char *script, int count)
{
    json_auto_t *given =
        json_pack("{s:s,s:s,s:s}", "name", name, "namespace", namespace, "script", script);
    json_auto_t *variables = json_object();
    AUTO_STRLIST struct strlist errors = {0}, warnings = {0};
    json_auto_t *spec = spec_normalize(given, "/srv", &errors, &warnings);
    assert(spec);
    struct caller_env *caller = caller_env_get(variables);
    struct release *release = release_new(spec, caller, 0);
    struct app *app = app_new(name, release);
    release_drop(release);
    caller_env_drop(caller);
    for (int index = 0; index < count; index++) {
        int id = supervisor.next_id++;
        instance_new(app, ROLE_PRIMARY, id, index, 0);
        json_auto_t *event = event_about(app, id);
        AUTO_BUF struct buf path = {0}, text = {0};
        struct event_source source = event_source_of(event, &path);
        json_write(&text, event);
        event_buffer_add(&source, text.data);
    }
}

int LLVMFuzzerInitialize(UNUSED int *argc, UNUSED char ***argv)
{
    static const struct supervisor_hooks hooks = {.list_changed = do_nothing};
    supervisor.hooks = &hooks;
    for (struct method *method = methods; method->name; method++)
        method->run = method->run == method_subscribe ? subscribe : select_only;
    json_decref(event_buffer_save());
    add_app("web", "shop", "web.js", 3);
    add_app("api", "shop", "lib/api.js", 1);
    add_app("jobs", "web", "web.js", 2);
    add_app("cron", "2", "/bin/cron", 1);
    return 0;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    int ends[2];
    socketpair(AF_UNIX, SOCK_STREAM | SOCK_NONBLOCK, 0, ends);
    client_welcome(ends[0]);
    for (size_t sent = 0, step = 1; sent < size; step = step * 3 + 1) {
        ssize_t taken = send(ends[1], data + sent, step < size - sent ? step : size - sent, 0);
        if (taken < 0)
            break;
        sent += taken;
        uv_run(uv_default_loop(), UV_RUN_NOWAIT);
    }
    shutdown(ends[1], SHUT_WR);
    AUTO_BUF struct buf replies = {0};
    /* A subscription keeps the connection open until the client hangs up. */
    while (!fd_read_all(ends[1], &replies, SIZE_MAX / 2) && !subscribed)
        uv_run(uv_default_loop(), UV_RUN_NOWAIT);
    fd_close(&ends[1]);

    const char *at = buf_str(&replies);
    for (const char *end; (end = strchr(at, '\n')); at = end + 1) {
        json_error_t problem;
        json_auto_t *reply = json_loadb(at, end - at, 0, &problem);
        assert(reply || json_error_code(&problem) == json_error_stack_overflow);
    }
    assert(*at == '\0' || subscribed);
    /* Whatever it has left unserved must not count for the next input. */
    for (int turn = 0; subscribed && turn < 4; turn++)
        uv_run(uv_default_loop(), UV_RUN_NOWAIT);
    subscribed = false;
    return 0;
}
