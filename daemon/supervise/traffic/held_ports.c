#include "daemon/supervise/traffic/held_ports.h"

#include "daemon/decisions/traffic.h"
#include "daemon/io/channel.h"
#include "daemon/io/listen_socket.h"
#include "daemon/keeper/descriptors.h"
#include "daemon/supervise/reconcile/reconcile.h"
#include "daemon/supervise/reconcile/transition.h"
#include "src/base/text.h"
#include "src/os/clock.h"
#include "src/os/file.h"

#include <sys/param.h>
#include <sys/socket.h>
#include <unistd.h>

#define ADDRESS_MAX 128
/* After so many short runs in a row, clients are better refused than kept waiting. */
#define CRASH_LOOP_RUNS 5

static const char *const queue_ends[] = {"send", "receive"};

struct held_port {
    char *address; /* the agent's name for what the app asked to listen on */
    struct listen_socket socket;
    int queue[COUNT_OF(queue_ends)]; /* -1 unless its connections can move */
    int64_t closes_at;               /* 0 while the process listens on it */
    struct held_port *next;
};

static struct held_port *find(const struct instance *instance, const char *address)
{
    struct held_port *port = instance->held_ports;
    while (port && !text_equal(port->address, address))
        port = port->next;
    return port;
}

static struct held_port *add(struct instance *instance, const char *address)
{
    struct held_port *port = xmalloc(sizeof *port);
    *port = (struct held_port){xstrdup(address), .socket.fd = -1, .queue = {-1, -1}};
    LL_APPEND(instance->held_ports, port);
    return port;
}

static void close_queue(struct held_port *port)
{
    for (size_t end = 0; end < COUNT_OF(queue_ends); end++)
        fd_close(&port->queue[end]);
}

/* Never a shutdown(), which would break the copy that the process may just have begun to use. */
static void drop(struct instance *instance, struct held_port *port)
{
    LL_DELETE(instance->held_ports, port);
    close(port->socket.fd);
    close_queue(port);
    free(port->address);
    free(port);
    instance_changed(instance);
}

static bool tell_agent(const struct instance *instance, json_t *fields)
{
    const struct process *process = instance->process;
    json_auto_t *message = json_pack("{s:s}", "cmd", "NODE_PM");
    json_object_update_new(message, fields);
    return process && process->channel && channel_send_json(process->channel, message, -1);
}

static bool is_wanted(const struct instance *instance)
{
    const struct lifecycle *life = &instance->life;
    bool crash_loop = !instance->process && life->short_runs >= CRASH_LOOP_RUNS;
    return (lifecycle_wants_to_run(life) || lifecycle_can_serve(life)) && !crash_loop;
}

/* The app has moved to another port, so it is unlikely to ask for those that it had. */
static void expect_no_others(const struct instance *instance)
{
    for (struct held_port *port = instance->held_ports; port; port = port->next)
        port->closes_at = MIN(port->closes_at, clock_steady_ms() + TRAFFIC_MORE_PORTS_MS);
}

/* NULL if it cannot be held. */
static struct held_port *receive_socket(struct instance *instance, const char *address)
{
    struct held_port *port;
    int count, fd = channel_copy_descriptor(instance->process->channel);
    LL_COUNT(instance->held_ports, port, count);
    port = find(instance, address);
    if (!port)
        expect_no_others(instance);
    if (fd < 0 || !listen_socket_is_tcp_listener(fd) || !is_wanted(instance) ||
        (!port && (count == HELD_PORTS_MAX || descriptors_scarce(fd)))) {
        fd_close(&fd);
        return NULL;
    }
    port = port ? port : add(instance, address);
    fd_close(&port->socket.fd);
    port->socket.fd = fd;
    port->closes_at = 0;
    return port;
}

static void hold(struct instance *instance, const char *address, bool moves)
{
    struct process *process = instance->process;
    struct held_port *port = receive_socket(instance, address);
    process->gave_port = true;
    channel_set_preloaded(process->channel);
    /* Not sent before the agent has replied, or a ping of the other kind could be given an end. */
    if (port && moves && process->release->config.balance == BALANCE_AUTO)
        tell_agent(instance, json_pack("{s:o}", "offer", json_text(address)));
    else if (port)
        close_queue(port);
    ports_expire(&process->ports);
    instance_apply(instance, INPUT_LISTENING);
}

static void send_queue_ends(struct instance *instance, struct held_port *port)
{
    if (!port ||
        (port->queue[0] < 0 &&
         socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0, port->queue) < 0))
        return;
    instance_changed(instance);
    supervisor.hooks->commit();
    for (size_t end = 0; end < COUNT_OF(queue_ends); end++) {
        json_auto_t *message = json_pack("{s:s,s:s,s:{s:s,s:o,s:s}}", "cmd", "NODE_HANDLE", "type",
                                         "net.Native", "msg", "cmd", "NODE_PM", "queue",
                                         json_text(port->address), "end", queue_ends[end]);
        channel_send_json(instance->process->channel, message, port->queue[end]);
    }
}

static void release(struct instance *instance, const char *address, int64_t serial)
{
    struct held_port *port = find(instance, address);
    /* An app that is being stopped closes its servers, but the next process wants them. */
    if (port && !lifecycle_is_signalled(&instance->life))
        drop(instance, port);
    tell_agent(instance, json_pack("{s:I}", "released", (json_int_t)serial));
}

void held_ports_handle_message(struct instance *instance, const json_t *message)
{
    const struct launch_plan *plan = instance->process->plan;
    const char *act = json_get_str(message, "act"), *address = json_get_str(message, "address");
    if (!plan || !plan->launch.holds_ports)
        return;
    if (text_equal(act, "hold") && address && strlen(address) <= ADDRESS_MAX)
        hold(instance, address, json_get_bool(message, "moves", false));
    else if (text_equal(act, "queue"))
        send_queue_ends(instance, find(instance, address));
    else if (text_equal(act, "release"))
        release(instance, address, json_get_int(message, "serial", 0));
    else if (text_equal(act, "drained"))
        instance_apply(instance, INPUT_DRAINED);
}

bool held_ports_are_waiting(const struct instance *instance)
{
    for (const struct held_port *port = instance->held_ports; port; port = port->next)
        if (port->closes_at != 0)
            return true;
    return false;
}

/* Node's backlog of 511 is soon full when nobody accepts. The next listen() sets it back. */
static void make_room_for_waiting(const struct instance *instance)
{
    for (const struct held_port *port = instance->held_ports; port; port = port->next)
        listen(port->socket.fd, SOMAXCONN);
}

bool held_ports_drain(const struct instance *instance)
{
    json_int_t timeout = instance->process->release->config.drain_timeout;
    make_room_for_waiting(instance);
    return tell_agent(instance, json_pack("{s:b,s:I,s:b,s:b}", "drain", true, "timeout", timeout,
                                          "patient", false, "moves", is_wanted(instance)));
}

char *held_ports_pass(const struct instance *instance, int *fds, int *fd_count)
{
    json_auto_t *numbers = json_object();
    for (const struct held_port *port = instance->held_ports; port; port = port->next) {
        json_put_int(numbers, port->address, *fd_count);
        fds[(*fd_count)++] = port->socket.fd;
    }
    AUTO_BUF struct buf text = {0};
    json_write(&text, numbers);
    return xstrdup(buf_str(&text));
}

void held_ports_note_process_end(struct instance *instance)
{
    make_room_for_waiting(instance);
    for (struct held_port *port = instance->held_ports; port; port = port->next)
        if (port->closes_at == 0)
            port->closes_at = clock_steady_ms() + instance->process->release->config.listen_timeout;
}

int64_t held_ports_update(struct app *app)
{
    int64_t now = clock_steady_ms(), wake_at = 0;
    FOR_EACH_INSTANCE (app, instance) {
        struct held_port *port, *next;
        LL_FOREACH_SAFE (instance->held_ports, port, next) {
            bool overdue = port->closes_at != 0 && port->closes_at <= now;
            if (is_wanted(instance) && !overdue) {
                wake_at = timer_sooner(wake_at, port->closes_at);
                continue;
            }
            if (port->closes_at != 0)
                tell_agent(instance, json_pack("{s:o}", "expired", json_text(port->address)));
            drop(instance, port);
        }
    }
    return wake_at;
}

void held_ports_close(struct instance *instance)
{
    while (instance->held_ports)
        drop(instance, instance->held_ports);
}

json_t *held_ports_save(const struct instance *instance)
{
    json_t *saved = instance->held_ports ? json_object() : NULL;
    for (const struct held_port *port = instance->held_ports; port; port = port->next) {
        json_t *one = listen_socket_save(&port->socket);
        json_put_int(one, "closes_at", port->closes_at);
        for (size_t end = 0; end < COUNT_OF(queue_ends) && port->queue[end] >= 0; end++)
            json_put(one, queue_ends[end],
                     listen_socket_save(&(struct listen_socket){.fd = port->queue[end]}));
        json_put(saved, port->address, one);
    }
    return saved;
}

void held_ports_restore(struct instance *instance, const json_t *saved)
{
    const char *address;
    json_t *one;
    json_object_foreach ((json_t *)saved, address, one) {
        struct listen_socket socket;
        if (!listen_socket_restore(&socket, one))
            continue;
        struct held_port *port = add(instance, address);
        port->socket = socket;
        port->closes_at = json_get_int(one, "closes_at", 0);
        for (size_t end = 0; end < COUNT_OF(queue_ends); end++)
            if (listen_socket_restore(&socket, json_object_get(one, queue_ends[end])))
                port->queue[end] = socket.fd;
    }
}
