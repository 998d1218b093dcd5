#include "daemon/agent/native/streams.h"

#include "daemon/agent/native/queue.h"

#include <poll.h>
#include <sched.h>
#include <stdatomic.h>
#include <stddef.h>
#include <sys/epoll.h>
#include <sys/ioctl.h>

/* A connection with a higher descriptor stays where it is. Only the pages in use cost memory. */
#define DESCRIPTORS_MAX (1 << 20)

enum state {
    STATE_KEPT,
    STATE_IDLE,
    STATE_LEAVING, /* for the length of one system call or two */
    STATE_GIVEN,
    STATE_REPORTED,
};

static struct {
    atomic_uchar state;
    atomic_uchar queue;
} streams[DESCRIPTORS_MAX];

static uv_loop_t *loop;
static int arrivals; /* an epoll of the connections that are followed */
static int highest_fd;
static _Atomic uint64_t progress;
static uv_alloc_cb node_alloc;
static uv_read_cb node_read;
static bool was_idle, was_given; /* of the read that is under way */
static void (*on_given)(int fd);

static bool change(int fd, unsigned char from, enum state to)
{
    return atomic_compare_exchange_strong(&streams[fd].state, &from, to);
}

static void note_progress(void)
{
    atomic_store_explicit(&progress, streams_progress() + 1, memory_order_relaxed);
}

uint64_t streams_progress(void)
{
    return atomic_load_explicit(&progress, memory_order_relaxed);
}

bool stream_keep(int fd)
{
    while (!change(fd, STATE_IDLE, STATE_KEPT)) {
        enum state state = streams[fd].state;
        if (state != STATE_LEAVING && state != STATE_IDLE)
            return state == STATE_KEPT;
        sched_yield();
    }
    return true;
}

/* libuv calls this before each read, and reads nothing into an empty buffer. */
static void on_alloc(uv_handle_t *handle, size_t size, uv_buf_t *buffer)
{
    int fd = ((uv_stream_t *)handle)->io_watcher.fd;
    note_progress();
    was_idle = streams[fd].state != STATE_KEPT;
    was_given = !stream_keep(fd);
    if (was_given)
        *buffer = (uv_buf_t){0};
    else
        node_alloc(handle, size, buffer);
}

static void on_read(uv_stream_t *stream, ssize_t size, const uv_buf_t *buffer)
{
    if (was_given) {
        uv_read_stop(stream);
        return;
    }
    if (size == 0 && was_idle)
        streams[stream->io_watcher.fd].state = STATE_IDLE;
    node_read(stream, size, buffer);
}

/* NULL unless it is being read. */
static uv_stream_t *find_stream(int fd)
{
    char *watcher = (unsigned)fd < loop->nwatchers ? (char *)loop->watchers[fd] : NULL;
    uv_stream_t *stream =
        watcher ? (uv_stream_t *)(watcher - offsetof(uv_stream_t, io_watcher)) : NULL;
    bool is_socket = stream && (stream->type == UV_TCP || stream->type == UV_NAMED_PIPE);
    return is_socket && stream->io_watcher.fd == fd && stream->read_cb ? stream : NULL;
}

bool stream_mark_idle(int fd)
{
    uv_stream_t *stream = find_stream(fd);
    if (!stream || stream->write_queue_size > 0)
        return false;
    if (!node_alloc) {
        node_alloc = stream->alloc_cb;
        node_read = stream->read_cb;
    }
    /* Each uv_read_start() puts Node's own back. */
    if (stream->alloc_cb == node_alloc && stream->read_cb == node_read) {
        stream->alloc_cb = on_alloc;
        stream->read_cb = on_read;
    }
    return stream->alloc_cb == on_alloc && change(fd, STATE_KEPT, STATE_IDLE);
}

static bool watch(int fd, int operation)
{
    struct epoll_event event = {EPOLLIN | EPOLLET, {.fd = fd}};
    return epoll_ctl(arrivals, operation, fd, &event) == 0;
}

bool stream_follow(int fd, int queue)
{
    if (fd < 0 || fd >= DESCRIPTORS_MAX)
        return false;
    streams[fd].state = STATE_KEPT;
    streams[fd].queue = queue;
    highest_fd = fd > highest_fd ? fd : highest_fd;
    return watch(fd, EPOLL_CTL_ADD);
}

void stream_forget(int fd)
{
    /* Closing would not do: the socket may be open in another process. */
    watch(fd, EPOLL_CTL_DEL);
    streams[fd].state = STATE_KEPT;
}

void streams_await_bytes(void)
{
    poll(&(struct pollfd){.fd = arrivals, .events = POLLIN}, 1, -1);
}

int streams_next_waiting(int *queue)
{
    for (struct epoll_event event; epoll_wait(arrivals, &event, 1, 0) == 1;) {
        *queue = streams[event.data.fd].queue;
        if (streams[event.data.fd].state == STATE_IDLE && queue_gives(*queue))
            return event.data.fd;
    }
    return -1;
}

void stream_put_back(int fd)
{
    watch(fd, EPOLL_CTL_MOD);
}

static uv_async_t given_signal;

void stream_give_away(int fd)
{
    if (!change(fd, STATE_IDLE, STATE_LEAVING))
        return;
    int unread = 0;
    bool given = ioctl(fd, FIONREAD, &unread) == 0 && unread > 0 &&
                 queue_give(streams[fd].queue, &fd, 1) == 0;
    streams[fd].state = given ? STATE_GIVEN : STATE_IDLE;
    if (given)
        uv_async_send(&given_signal);
}

static void report_given(uv_async_t *signal)
{
    (void)signal;
    for (int fd = 0; fd <= highest_fd; fd++)
        if (streams[fd].state == STATE_GIVEN && change(fd, STATE_GIVEN, STATE_REPORTED))
            on_given(fd);
}

static void on_turn(uv_prepare_t *turn)
{
    (void)turn;
    note_progress();
}

bool streams_start(uv_loop_t *app_loop, void (*given)(int fd))
{
    static uv_prepare_t turn;
    loop = app_loop;
    on_given = given;
    arrivals = epoll_create1(EPOLL_CLOEXEC);
    if (arrivals < 0 || uv_async_init(loop, &given_signal, report_given) != 0)
        return false;
    uv_prepare_init(loop, &turn);
    uv_prepare_start(&turn, on_turn);
    uv_unref((uv_handle_t *)&turn);
    uv_unref((uv_handle_t *)&given_signal);
    return true;
}
