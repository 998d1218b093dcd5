/*
 * An unfinished line stays in its pipe, where a kill cannot lose it. Such a pipe is always
 * readable, so the pipes are in an edge-triggered epoll of our own, which libuv watches.
 */
#include "daemon/io/log/stream.h"

#include "src/os/clock.h"

#include <stdlib.h>
#include <string.h>
#include <sys/epoll.h>
#include <unistd.h>
#include <utlist.h>

#define LOOP_SHARE_US 1000
#define PAUSE_MAX_MS 8
#define RETRY_MAX_MS 128
#define HOLD_MS 50
#define HOLD_WHOLE_LINE_MS 2000
#define QUIET_MS 1000
#define ADDED_BACKLOG_MAX ((size_t)1024 * 1024)
#define FINISH_PATIENCE_MS 5000

/* What a stream needs only while output is coming. */
struct log_burst {
    uv_timer_t timer;
    struct log_stream *stream;
    struct log_burst *prev, *next;
    uint64_t copied_ms;  /* when the pipe was last emptied */
    uint64_t release_ms; /* when the unfinished line in the pipe is due; 0 if there is none */
    size_t held;         /* how long that line is */
    size_t fullest;      /* the most that the pipe has held since it was last emptied */
    size_t unconsumed;   /* written, but a slow reader has yet to take it */
    unsigned pause_ms;
    unsigned retry_ms; /* 0 unless waiting for a slow reader */
};

enum step {
    STEP_MORE,
    STEP_EMPTIED, /* but for an unfinished line, perhaps */
    STEP_WAITING,
};

static struct log_stream_events owner;
static struct log_burst *bursts;
static uv_poll_t poller;
static int epoll_fd = -1;

static void take_turn(struct log_stream *stream, bool hung_up);

/* Asking for EPOLLIN reports a pipe that is readable already, behind those now in line. */
static bool watch(struct log_stream *stream, int operation, uint32_t wanted)
{
    struct epoll_event event = {.events = wanted | EPOLLET, .data.ptr = stream};
    return epoll_ctl(epoll_fd, operation, stream->pipe.fd, &event) == 0;
}

static struct log_burst *burst_of(struct log_stream *stream)
{
    if (!stream->burst) {
        struct log_burst *burst = stream->burst = xcalloc(1, sizeof *burst);
        burst->stream = stream;
        uv_timer_init(poller.loop, &burst->timer);
        uv_unref((uv_handle_t *)&burst->timer);
        DL_APPEND(bursts, burst);
    }
    return stream->burst;
}

static struct log_stream *stream_of(uv_timer_t *timer)
{
    return CONTAINER_OF(timer, struct log_burst, timer)->stream;
}

static void free_burst(uv_handle_t *timer)
{
    free(CONTAINER_OF(timer, struct log_burst, timer));
}

static void end_burst(struct log_stream *stream)
{
    if (!stream->burst)
        return;
    log_pipe_shrink(&stream->pipe);
    DL_DELETE(bursts, stream->burst);
    uv_close((uv_handle_t *)&stream->burst->timer, free_burst);
    stream->burst = NULL;
    if (!bursts) {
        log_pipes_rest();
        log_outputs_rest();
    }
}

/* Copying */

/* Removes from the pipe what has reached its logs. */
static bool settle(struct log_stream *stream)
{
    if (log_output_is_waiting(&stream->output))
        return false;
    log_pipe_consume(&stream->pipe, stream->burst->unconsumed);
    stream->burst->unconsumed = 0;
    stream->burst->retry_ms = 0;
    return true;
}

static size_t whole_lines(const char *text, size_t size)
{
    const char *newline = memrchr(text, '\n', size);
    return newline ? (size_t)(newline + 1 - text) : 0;
}

/* So that a long line is not cut inside a UTF-8 character, the last one waits for the rest. */
static size_t whole_characters(const char *text, size_t size)
{
    for (size_t back = 1; back <= 4 && back < size; back++)
        if ((text[size - back] & 0xC0) == 0xC0)
            return size - back;
    return size;
}

/* Capacity is counted in pages, which may be half empty: a pipe can be full at under half of it. */
static bool line_outgrows_pipe(struct log_stream *stream, size_t size)
{
    while (size >= log_pipe_capacity(&stream->pipe) / 8 * 3)
        if (!log_pipe_grow(&stream->pipe))
            return true;
    return false;
}

static void hold_line(struct log_stream *stream)
{
    if (!stream->burst->release_ms)
        stream->burst->release_ms =
            uv_now(poller.loop) +
            (log_output_needs_whole_lines(&stream->output) ? HOLD_WHOLE_LINE_MS : HOLD_MS);
}

/* Copies one batch out of the `*pending` bytes. With `release`, no unfinished line is held. */
static enum step copy_batch(struct log_stream *stream, size_t *pending, bool release)
{
    struct log_burst *burst = stream->burst;
    size_t batch = log_output_batch_size(&stream->output);
    size_t seen = *pending < batch ? *pending : batch;
    const char *text = log_pipe_peek(&stream->pipe, &seen);
    size_t size = whole_lines(text, seen);
    if (size == 0 && seen < *pending) {
        seen = *pending;
        text = log_pipe_peek(&stream->pipe, &seen);
        size = whole_lines(text, seen);
    }
    bool saw_all = seen == *pending;
    if (size == 0 && saw_all && release)
        size = seen;
    else if (size == 0 && (!saw_all || line_outgrows_pipe(stream, seen)))
        size = whole_characters(text, seen);

    if (size > 0) {
        burst->unconsumed = log_output_write(&stream->output, text, size);
        burst->release_ms = 0;
        *pending -= burst->unconsumed;
        bool rest_is_one_line = saw_all && burst->unconsumed == size && *pending < 1024;
        if (!settle(stream))
            return STEP_WAITING;
        if (*pending > 0 && (release || !rest_is_one_line))
            return STEP_MORE;
    }
    if (*pending > 0)
        hold_line(stream);
    return STEP_EMPTIED;
}

/* Timing */

static void on_quiet(uv_timer_t *timer)
{
    struct log_stream *stream = stream_of(timer);
    end_burst(stream);
    owner.quiet(stream);
}

static void on_due(uv_timer_t *timer)
{
    struct log_stream *stream = stream_of(timer);
    take_turn(stream, log_pipe_is_hung_up(&stream->pipe));
}

static void wait_for_output(struct log_burst *burst)
{
    uint64_t now = uv_now(poller.loop);
    if (burst->release_ms)
        uv_timer_start(&burst->timer, on_due, burst->release_ms > now ? burst->release_ms - now : 1,
                       0);
    else
        uv_timer_start(&burst->timer, on_quiet, QUIET_MS, 0);
}

static void on_pause_over(uv_timer_t *timer)
{
    struct log_stream *stream = stream_of(timer);
    watch(stream, EPOLL_CTL_MOD, EPOLLIN);
    wait_for_output(stream->burst);
}

static void wait_for_reader(struct log_stream *stream)
{
    struct log_burst *burst = stream->burst;
    if (burst->retry_ms == 0)
        watch(stream, EPOLL_CTL_MOD, 0);
    burst->retry_ms += burst->retry_ms < RETRY_MAX_MS;
    uv_timer_start(&burst->timer, on_due, 1 + burst->retry_ms * burst->retry_ms / RETRY_MAX_MS, 0);
}

/* A chatty pipe is left to fill for as long as that does not hold up the app. */
static void pace(struct log_stream *stream)
{
    struct log_burst *burst = stream->burst;
    uint64_t now = uv_now(poller.loop);
    if (burst->fullest >= log_pipe_capacity(&stream->pipe) / 2) {
        if (!log_pipe_grow(&stream->pipe))
            burst->pause_ms /= 2;
    } else if (now - burst->copied_ms > burst->pause_ms + 2) {
        burst->pause_ms = 0;
    } else if (burst->fullest < log_pipe_capacity(&stream->pipe) / 4) {
        burst->pause_ms += burst->pause_ms < PAUSE_MAX_MS;
    }
    burst->copied_ms = now;
    burst->fullest = 0;
    if (burst->pause_ms > 0) {
        watch(stream, EPOLL_CTL_MOD, 0);
        uv_timer_start(&burst->timer, on_pause_over, burst->pause_ms, 0);
    } else {
        wait_for_output(burst);
    }
}

static void finish(struct log_stream *stream)
{
    log_stream_stop(stream);
    stream->ended = true;
}

static void take_turn(struct log_stream *stream, bool hung_up)
{
    struct log_burst *burst = burst_of(stream);
    if (burst->retry_ms > 0) {
        if (!settle(stream)) {
            wait_for_reader(stream);
            return;
        }
        watch(stream, EPOLL_CTL_MOD, EPOLLIN);
    }
    size_t pending = log_pipe_pending(&stream->pipe), before = pending;
    bool due = burst->release_ms && uv_now(poller.loop) >= burst->release_ms;
    if (pending > burst->fullest)
        burst->fullest = pending;
    enum step step = pending ? copy_batch(stream, &pending, hung_up || due) : STEP_EMPTIED;
    if (step == STEP_WAITING) {
        wait_for_reader(stream);
    } else if (step == STEP_MORE) {
        on_pause_over(&burst->timer);
    } else if (hung_up) {
        finish(stream);
        owner.ended(stream);
    } else if (pending == before && pending == burst->held) {
        wait_for_output(burst);
    } else {
        burst->held = pending;
        pace(stream);
    }
}

/* One event at a time, since a turn may free the streams that later events would name. */
static void on_readable(UNUSED uv_poll_t *handle, UNUSED int status, UNUSED int happened)
{
    struct epoll_event event;
    int64_t deadline = clock_steady_us() + LOOP_SHARE_US;
    while (clock_steady_us() < deadline && epoll_wait(epoll_fd, &event, 1, 0) == 1)
        take_turn(event.data.ptr, event.events & EPOLLHUP);
}

/* The interface */

bool log_streams_init(uv_loop_t *loop, const struct log_stream_events *events)
{
    owner = *events;
    epoll_fd = epoll_create1(EPOLL_CLOEXEC);
    if (epoll_fd < 0 || !log_pipes_init() || uv_poll_init(loop, &poller, epoll_fd) < 0)
        return false;
    uv_unref((uv_handle_t *)&poller);
    return uv_poll_start(&poller, UV_READABLE, on_readable) == 0;
}

bool log_stream_start(struct log_stream *stream)
{
    return watch(stream, EPOLL_CTL_ADD, EPOLLIN);
}

void log_stream_stop(struct log_stream *stream)
{
    if (!stream->ended)
        watch(stream, EPOLL_CTL_DEL, 0);
    end_burst(stream);
}

void log_stream_flush(struct log_stream *stream)
{
    if (stream->ended)
        return;
    bool hung_up = log_pipe_is_hung_up(&stream->pipe);
    if (stream->burst || log_pipe_pending(&stream->pipe) > 0) {
        struct log_burst *burst = burst_of(stream);
        enum step step = settle(stream) ? STEP_MORE : STEP_WAITING;
        for (size_t pending = log_pipe_pending(&stream->pipe); pending > 0 && step == STEP_MORE;)
            step = copy_batch(stream, &pending, true);
        if (step == STEP_WAITING) {
            wait_for_reader(stream);
            return;
        }
        on_pause_over(&burst->timer);
    }
    if (hung_up)
        finish(stream);
}

void log_stream_add(struct log_stream *stream, const char *text, size_t size)
{
    for (size_t taken; size > 0; text += taken, size -= taken) {
        if (log_output_backlog(&stream->output) > ADDED_BACKLOG_MAX)
            break;
        taken = log_output_write(&stream->output, text, size);
    }
    log_output_count_dropped(&stream->output, size);
    if (log_output_is_waiting(&stream->output)) {
        burst_of(stream);
        wait_for_reader(stream);
    }
}

void log_streams_finish(void)
{
    struct log_burst *burst, *next;
    DL_FOREACH_SAFE (bursts, burst, next) {
        struct log_stream *stream = burst->stream;
        int64_t deadline = clock_steady_ms() + FINISH_PATIENCE_MS;
        while (stream->burst && stream->burst->retry_ms > 0) {
            size_t backlog = log_output_backlog(&stream->output);
            usleep(1000);
            log_stream_flush(stream);
            if (log_output_backlog(&stream->output) != backlog)
                deadline = clock_steady_ms() + FINISH_PATIENCE_MS;
            else if (clock_steady_ms() > deadline)
                return;
        }
    }
}
