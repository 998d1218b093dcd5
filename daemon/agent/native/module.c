/* What moving.cjs calls. It trusts its arguments, since the app cannot reach it. */
#include "daemon/agent/native/node_api.h"
#include "daemon/agent/native/queue.h"
#include "daemon/agent/native/streams.h"
#include "daemon/agent/native/watchdog.h"
#include "src/os/descriptor_batch.h"

#include <string.h>

#define ARGUMENTS_MAX 3

static napi_env live_env; /* NULL once Node is shutting down */
static napi_ref queued_callback, given_callback;

struct call {
    napi_env env;
    napi_value arguments[ARGUMENTS_MAX];
};

static int to_int(napi_env env, napi_value value)
{
    int32_t number = -1;
    napi_get_value_int32(env, value, &number);
    return number;
}

static int int_at(const struct call *call, int index)
{
    return to_int(call->env, call->arguments[index]);
}

static bool bool_at(const struct call *call, int index)
{
    bool value = false;
    napi_get_value_bool(call->env, call->arguments[index], &value);
    return value;
}

static napi_value from_int(napi_env env, int number)
{
    napi_value value = NULL;
    napi_create_int32(env, number, &value);
    return value;
}

static napi_value from_bool(napi_env env, bool truth)
{
    napi_value value = NULL;
    napi_get_boolean(env, truth, &value);
    return value;
}

static void call_back(napi_ref callback, int number)
{
    napi_env env = live_env;
    napi_handle_scope scope;
    if (!env || napi_open_handle_scope(env, &scope) != 0)
        return;
    napi_value function, receiver, error, argument = from_int(env, number);
    napi_get_reference_value(env, callback, &function);
    napi_get_global(env, &receiver);
    napi_make_callback(env, NULL, receiver, function, 1, &argument, NULL);
    /* The app's own connection listener may throw, and must see that as it would without pm. */
    bool threw = false;
    napi_is_exception_pending(env, &threw);
    if (threw && napi_get_and_clear_last_exception(env, &error) == 0)
        napi_fatal_exception(env, error);
    napi_close_handle_scope(env, scope);
}

static void on_queued(int number)
{
    call_back(queued_callback, number);
}

static void on_given(int fd)
{
    call_back(given_callback, fd);
}

static void on_cleanup(void *env)
{
    *(napi_env *)env = NULL;
}

static napi_value start(const struct call *call)
{
    uv_loop_t *loop;
    live_env = call->env;
    napi_get_uv_event_loop(call->env, &loop);
    napi_add_env_cleanup_hook(call->env, on_cleanup, (void *)&live_env);
    napi_create_reference(call->env, call->arguments[0], 1, &queued_callback);
    napi_create_reference(call->env, call->arguments[1], 1, &given_callback);
    queues_start(loop, on_queued);
    if (!streams_start(loop, on_given))
        napi_throw_error(call->env, NULL, "cannot watch connections");
    return NULL;
}

static napi_value add_queue(const struct call *call)
{
    return from_int(call->env, queue_add());
}

static napi_value remove_queue(const struct call *call)
{
    queue_remove(int_at(call, 0));
    return NULL;
}

static napi_value set_end(const struct call *call)
{
    queue_set_end(int_at(call, 0), bool_at(call, 1), int_at(call, 2));
    return NULL;
}

static napi_value configure(const struct call *call)
{
    static bool has_watchdog;
    bool gives = bool_at(call, 2);
    queue_configure(int_at(call, 0), bool_at(call, 1), gives);
    /* An only instance has no use for the thread. */
    has_watchdog = has_watchdog || (gives && watchdog_start());
    return NULL;
}

static napi_value is_empty(const struct call *call)
{
    return from_bool(call->env, queue_is_empty(int_at(call, 0)));
}

static napi_value give(const struct call *call)
{
    int fds[DESCRIPTOR_BATCH_MAX], count = 0;
    uint32_t length = 0;
    napi_get_array_length(call->env, call->arguments[1], &length);
    for (napi_value fd; (uint32_t)count < length && count < DESCRIPTOR_BATCH_MAX; count++) {
        napi_get_element(call->env, call->arguments[1], count, &fd);
        fds[count] = to_int(call->env, fd);
    }
    return from_int(call->env, queue_give(int_at(call, 0), fds, count));
}

static napi_value take(const struct call *call)
{
    int fds[DESCRIPTOR_BATCH_MAX], count = queue_take(int_at(call, 0), fds);
    napi_value taken = NULL;
    napi_create_array(call->env, &taken);
    for (int i = 0; i < count; i++)
        napi_set_element(call->env, taken, i, from_int(call->env, fds[i]));
    return taken;
}

static napi_value follow(const struct call *call)
{
    return from_bool(call->env, stream_follow(int_at(call, 0), int_at(call, 1)));
}

static napi_value forget(const struct call *call)
{
    stream_forget(int_at(call, 0));
    return NULL;
}

static napi_value mark_idle(const struct call *call)
{
    return from_bool(call->env, stream_mark_idle(int_at(call, 0)));
}

static napi_value keep(const struct call *call)
{
    return from_bool(call->env, stream_keep(int_at(call, 0)));
}

static const struct function {
    const char *name;
    napi_value (*run)(const struct call *call);
} functions[] = {
    {"start", start},
    {"addQueue", add_queue},
    {"removeQueue", remove_queue},
    {"setEnd", set_end},
    {"configure", configure},
    {"isEmpty", is_empty},
    {"give", give},
    {"take", take},
    {"follow", follow},
    {"forget", forget},
    {"markIdle", mark_idle},
    {"keep", keep},
    {0},
};

static napi_value dispatch(napi_env env, napi_callback_info info)
{
    struct call call = {.env = env};
    void *function;
    napi_get_cb_info(env, info, &(size_t){ARGUMENTS_MAX}, call.arguments, NULL, &function);
    return ((const struct function *)function)->run(&call);
}

__attribute__((visibility("default"))) napi_value napi_register_module_v1(napi_env env,
                                                                          napi_value exports)
{
    for (const struct function *function = functions; function->name; function++) {
        napi_value value;
        napi_create_function(env, function->name, strlen(function->name), dispatch,
                             (void *)function, &value);
        napi_set_named_property(env, exports, function->name, value);
    }
    return exports;
}
