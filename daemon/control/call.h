/* JSON-RPC 2.0: from a line to calls, and from their results to lines. */
#pragma once

#include "daemon/control/client.h"
#include "src/base/json.h"
#include "src/proto/protocol.h"

#define BATCH_MAX 32

/* One request. It ends with exactly one of the replies below, which frees it. */
struct call {
    struct client *client; /* NULL for one that the daemon makes of itself */
    struct batch *batch;
    json_t *id; /* NULL for a notification */
    json_t *params;
    /* For a call that only watches: its client has gone, and it must end now. */
    void (*abandon)(struct call *call);
    /* For the daemon's own calls. */
    void (*finished)(bool ok);
    void *data;
    struct call *prev, *next;
};

void rpc_serve_line(struct client *client, const char *line, size_t size);
/* Takes over `params`. A failure goes to the daemon's log. */
void rpc_call_self(const char *method, json_t *params, void (*finished)(bool ok));
/* `data` is JSON text, or NULL. */
void rpc_write_error(struct buf *out, const json_t *id, int code, const char *message,
                     const struct buf *data);
void rpc_write_result(struct buf *out, const json_t *id, const json_t *result);
void rpc_begin_result(struct buf *out, const json_t *id);
void calls_abandon(const struct client *client);

/* Takes over `result`. */
void call_reply(struct call *call, json_t *result);
void call_reply_text(struct call *call, const struct buf *result);
/* For a result too large to copy: `line` is rpc_begin_result() and then the result. */
void call_finish_result(struct call *call, struct buf *line);
void call_fail(struct call *call, int code, const char *format, ...) PRINTF_LIKE(3, 4);
void call_fail_with(struct call *call, int code, const char *message, const struct buf *data);
/* Like call_reply(), but it keeps the call for notifications until call_end() frees it. */
void call_reply_and_stay(struct call *call, json_t *result);
void call_end(struct call *call);
void call_notify(const struct call *call, const char *method, const json_t *params);
void call_notify_text(const struct call *call, const char *method, const char *params);
