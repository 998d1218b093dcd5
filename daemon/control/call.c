#include "daemon/control/call.h"

#include "daemon/control/methods.h"
#include "daemon/io/log/daemon_log.h"
#include "src/base/nearest.h"
#include "src/base/text.h"

#include <stdarg.h>
#include <stdlib.h>
#include <string.h>
#include <utlist.h>

struct batch {
    struct client *client;
    int open_calls;
    struct buf replies;
};

static struct call *calls;

static void write_envelope(struct buf *out, const json_t *id)
{
    buf_add_str(out, "{\"jsonrpc\":\"2.0\",\"id\":");
    json_write(out, id);
}

void rpc_begin_result(struct buf *out, const json_t *id)
{
    write_envelope(out, id);
    buf_add_str(out, ",\"result\":");
}

void rpc_write_result(struct buf *out, const json_t *id, const json_t *result)
{
    rpc_begin_result(out, id);
    json_write(out, result);
    buf_add_char(out, '}');
}

void rpc_write_error(struct buf *out, const json_t *id, int code, const char *message,
                     const struct buf *data)
{
    write_envelope(out, id);
    buf_printf(out, ",\"error\":{\"code\":%d,\"message\":", code);
    json_write_string(out, message, strlen(message));
    if (data) {
        buf_add_str(out, ",\"data\":");
        buf_add(out, data->data, data->length);
    }
    buf_add_str(out, "}}");
}

static void batch_release(struct batch *batch)
{
    if (--batch->open_calls > 0)
        return;
    if (batch->replies.length > 0) {
        buf_add_char(&batch->replies, ']');
        client_send(batch->client, &batch->replies);
    }
    client_release(batch->client);
    free(batch);
}

static void deliver(struct call *call, struct buf *line)
{
    struct batch *batch = call->batch;
    call->batch = NULL;
    if (batch && call->id) {
        buf_add_char(&batch->replies, batch->replies.length > 0 ? ',' : '[');
        buf_add(&batch->replies, line->data, line->length);
    } else if (call->client && call->id) {
        client_send(call->client, line);
    }
    if (batch)
        batch_release(batch);
}

void call_end(struct call *call)
{
    DL_DELETE(calls, call);
    if (call->client)
        client_release(call->client);
    json_decref(call->id);
    json_decref(call->params);
    free(call);
}

static void end_with(struct call *call, struct buf *line, bool ok)
{
    void (*finished)(bool ok) = call->finished;
    call->abandon = NULL;
    deliver(call, line);
    call_end(call);
    if (finished)
        finished(ok);
}

void call_finish_result(struct call *call, struct buf *line)
{
    buf_add_char(line, '}');
    end_with(call, line, true);
}

void call_reply_text(struct call *call, const struct buf *result)
{
    AUTO_BUF struct buf line = {0};
    rpc_begin_result(&line, call->id);
    buf_add(&line, result->data, result->length);
    call_finish_result(call, &line);
}

void call_reply(struct call *call, json_t *result)
{
    AUTO_BUF struct buf line = {0};
    rpc_write_result(&line, call->id, result);
    json_decref(result);
    end_with(call, &line, true);
}

void call_reply_and_stay(struct call *call, json_t *result)
{
    AUTO_BUF struct buf line = {0};
    rpc_write_result(&line, call->id, result);
    json_decref(result);
    deliver(call, &line);
}

void call_fail_with(struct call *call, int code, const char *message, const struct buf *data)
{
    AUTO_BUF struct buf line = {0};
    rpc_write_error(&line, call->id, code, message, data);
    if (!call->client)
        daemon_log("%s", message);
    end_with(call, &line, false);
}

void call_fail(struct call *call, int code, const char *format, ...)
{
    va_list args;
    va_start(args, format);
    AUTO_FREE char *message = xvasprintf(format, args);
    va_end(args);
    call_fail_with(call, code, message, NULL);
}

void call_notify_text(const struct call *call, const char *method, const char *params)
{
    AUTO_BUF struct buf line = {0};
    buf_printf(&line, "{\"jsonrpc\":\"2.0\",\"method\":\"%s\",\"params\":%s}", method, params);
    if (call->client)
        client_send(call->client, &line);
}

void call_notify(const struct call *call, const char *method, const json_t *params)
{
    AUTO_BUF struct buf text = {0};
    json_write(&text, params);
    call_notify_text(call, method, text.data);
}

void calls_abandon(const struct client *client)
{
    struct call *call, *next;
    DL_FOREACH_SAFE (calls, call, next)
        if (call->client == client && call->abandon)
            call->abandon(call);
}

static struct call *call_new(struct client *client, struct batch *batch, json_t *id, json_t *params)
{
    struct call *call = xmalloc(sizeof *call);
    *call = (struct call){client, batch, json_incref(id), json_incref(params), .data = NULL};
    DL_APPEND(calls, call);
    if (client)
        client_hold(client);
    if (batch)
        batch->open_calls++;
    return call;
}

static void refuse(struct client *client, struct batch *batch, json_t *id, int code,
                   const char *why)
{
    call_fail_with(call_new(client, batch, id ? id : json_null(), NULL), code, why, NULL);
}

/* A mistyped "params", or a parameter beside it, would leave a method to act on every app. */
static bool check_members(json_t *request, struct error *error)
{
    static const char *const members[] = {"jsonrpc", "id", "method", "params", NULL};
    const char *name;
    json_t *value;
    json_object_foreach (request, name, value) {
        if (text_among(name, members))
            continue;
        struct nearest search = {.typed = name};
        for (const char *const *member = members; *member; member++)
            nearest_offer(&search, *member);
        fail(error, "a request has no member \"%.64s\"", name);
        return search.best ? fail(error, "%s; did you mean \"%s\"?", error->text, search.best)
                           : fail(error, "%s; parameters go in \"params\"", error->text);
    }
    return true;
}

static void serve_request(struct client *client, struct batch *batch, json_t *request)
{
    json_t *id = json_object_get(request, "id"), *params = json_object_get(request, "params");
    const char *method = json_get_str(request, "method");
    struct error error;
    if (id && !json_is_string(id) && !json_is_number(id) && !json_is_null(id))
        refuse(client, batch, NULL, RPC_INVALID_REQUEST, "\"id\" must be a string or a number");
    else if (!method || !text_equal(json_get_str(request, "jsonrpc"), "2.0"))
        refuse(client, batch, id, RPC_INVALID_REQUEST,
               "a request is an object with \"jsonrpc\":\"2.0\" and a \"method\"");
    else if (!check_members(request, &error))
        call_fail(call_new(client, batch, id, NULL), RPC_INVALID_PARAMS, "%s", error.text);
    else
        methods_dispatch(call_new(client, batch, id, params), method);
}

static void serve_batch(struct client *client, const json_t *requests)
{
    if (json_array_size(requests) == 0 || json_array_size(requests) > BATCH_MAX) {
        refuse(client, NULL, NULL, RPC_INVALID_REQUEST, "a batch has from 1 to 32 requests");
        return;
    }
    struct batch *batch = xmalloc(sizeof *batch);
    *batch = (struct batch){.client = client, .open_calls = 1};
    client_hold(client);
    for (size_t i = 0; i < json_array_size(requests); i++)
        serve_request(client, batch, json_array_get(requests, i));
    batch_release(batch);
}

void rpc_serve_line(struct client *client, const char *line, size_t size)
{
    if (strspn(line, " \t\r") >= size)
        return;
    struct error error;
    json_auto_t *message = json_read(line, size, &error);
    if (!message)
        refuse(client, NULL, NULL, RPC_PARSE_ERROR, error.text);
    else if (json_is_array(message))
        serve_batch(client, message);
    else
        serve_request(client, NULL, message);
}

void rpc_call_self(const char *method, json_t *params, void (*finished)(bool ok))
{
    struct call *call = call_new(NULL, NULL, NULL, params);
    json_decref(params);
    call->finished = finished;
    methods_dispatch(call, method);
}
