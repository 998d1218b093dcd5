/* Whatever a worker writes to its channel, the daemon neither crashes nor leaks. */
#include "daemon/io/cluster/cluster.h"
#include "daemon/io/listen_socket.h"
#include "daemon/io/log4js.h"
#include "daemon/loop/background.h"

#include <errno.h>
#include <sys/socket.h>
#include <unistd.h>
#include <uv.h>

#define JOB_TIMEOUT_MS 10000

static struct worker *worker;

/* The linker puts this in the place of listen_socket_open(), so that nothing real is bound. */
/* NOLINTNEXTLINE(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp) */
int __wrap_listen_socket_open(struct listen_request *request, UNUSED struct error *error)
{
    return request->port == 1 ? -EADDRINUSE : socket(AF_INET, SOCK_DGRAM | SOCK_NONBLOCK, 0);
}

static void on_message(UNUSED void *data, struct line text)
{
    struct error ignored;
    json_auto_t *message = json_read(text.text, text.size, &ignored);
    AUTO_BUF struct buf line = {0};
    if (!log4js_render(message, &line))
        worker_handle_message(worker, message);
}

static void on_answer(UNUSED void *data, const json_t *answer)
{
    worker_handle_answer(worker, answer);
}

static void commit(void)
{
}

static void ignore(UNUSED void *data)
{
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    static const struct channel_hooks channel_hooks = {on_message, on_answer, ignore, commit,
                                                       ignore};
    static const struct cluster_hooks cluster_hooks = {ignore, ignore, ignore, ignore, ignore};
    static const struct app_config config = {.umask = -1};
    int ends[2];
    socketpair(AF_UNIX, SOCK_STREAM | SOCK_NONBLOCK, 0, ends);
    struct channel *channel = channel_open(ends[0], false, &channel_hooks, NULL);
    struct cluster *cluster = cluster_new(&cluster_hooks);
    worker = worker_join(cluster, channel, &config, 0, NULL);
    worker_set_in_rotation(worker, true);
    channel_ping(channel);
    for (size_t sent = 0, step = 1; sent < size; step = step * 3 + 1) {
        sent += send(ends[1], data + sent, step < size - sent ? step : size - sent, 0);
        channel_catch_up(channel);
        if (step % 2 == 0)
            background_finish(JOB_TIMEOUT_MS);
    }
    worker_leave(worker);
    cluster_free(cluster);
    channel_close(channel);
    close(ends[1]);
    background_finish(JOB_TIMEOUT_MS);
    uv_run(uv_default_loop(), UV_RUN_NOWAIT);
    return 0;
}
