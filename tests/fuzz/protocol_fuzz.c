/* Whatever a client sends, it gets whole lines of JSON back and its connection ends. */
#include "daemon/control/methods.h"
#include "src/os/file.h"

#include <assert.h>
#include <string.h>
#include <sys/socket.h>
#include <uv.h>

/* In place of the real methods, which would start programs. */
void methods_dispatch(struct call *call, const char *name)
{
    if (strlen(name) % 2)
        call_fail(call, RPC_UNKNOWN_METHOD, "%s", name);
    else
        call_reply(call, json_incref(call->params));
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    int ends[2];
    socketpair(AF_UNIX, SOCK_STREAM | SOCK_NONBLOCK, 0, ends);
    client_welcome(ends[0]);
    for (size_t sent = 0, step = 1; sent < size; step = step * 3 + 1) {
        sent += send(ends[1], data + sent, step < size - sent ? step : size - sent, 0);
        uv_run(uv_default_loop(), UV_RUN_NOWAIT);
    }
    shutdown(ends[1], SHUT_WR);
    AUTO_BUF struct buf replies = {0};
    while (!fd_read_all(ends[1], &replies, SIZE_MAX / 2))
        uv_run(uv_default_loop(), UV_RUN_NOWAIT);
    fd_close(&ends[1]);

    const char *at = buf_str(&replies);
    for (const char *end; (end = strchr(at, '\n')); at = end + 1) {
        json_error_t problem;
        json_auto_t *reply = json_loadb(at, end - at, 0, &problem);
        assert(reply || json_error_code(&problem) == json_error_stack_overflow);
    }
    assert(*at == '\0');
    return 0;
}
