/*
 * An unfinished line stays in its pipe, where a kill cannot lose it. Such a pipe is always
 * readable, so the pipes are in an edge-triggered epoll of our own, which the loop watches.
 */
#include "daemon/io/log/stream.h"

#include "daemon/io/log/sync.h"
#include "daemon/loop/loop.h"
#include "src/os/clock.h"

#include <stdlib.h>
#include <string.h>
#include <sys/epoll.h>
#include <sys/param.h>
#include <utlist.h>

#define LOOP_SHARE_US 1000
#define PAUSE_MAX_MS 8
#define FLOOD_MS 20
#define HOLD_MS 50
#define HOLD_WHOLE_LINE_MS 2000
#define QUIET_MS 1000
#define BACKLOG_MAX ((size_t)4 * 1024 * 1024)

/* What a stream needs only while output is coming. */
struct log_burst {
    struct timer *timer;
    struct log_stream *stream;
    struct log_burst *prev, *next;
    struct log_sync_hold *flush_hold;
    int64_t copied_ms;      /* when the pipe was last emptied */
    int64_t release_ms;     /* when the unfinished line in the pipe is due; 0 if there is none */
    int64_t flood_until_ms; /* even the shortest pause let the pipe fill, so it gets none */
    size_t held;            /* how long that line is */
    size_t fullest;         /* the most that the pipe has held since it was last emptied */
    size_t queued;          /* so much at the start of the pipe is being written */
    size_t to_flush;        /* so much after that is due, but the backlog is full */
    size_t backlog;         /* the size of the batches that are being written */
    unsigned pause_ms;
    bool has_more; /* the last batch did not reach the end of the pipe */
};

/* A piece of output, until each of the stream's logs has taken or dropped it. */
struct batch {
    struct log_stream *stream;
    size_t from_pipe;
    size_t size;
    size_t dropped;
    int writes_left;
};

static struct log_stream_events owner;
static struct log_burst *bursts;
static struct poller *poller; /* NULL while paused */
static int epoll_fd = -1;

static void take_turn(struct log_stream *stream, bool hung_up);
static void on_written(void *data, size_t dropped, int cause);

/* Asking for EPOLLIN reports a pipe that is readable already, behind those now in line. */
static bool watch(struct log_stream *stream, int operation, uint32_t wanted)
{
    struct epoll_event event = {.events = wanted | EPOLLET, .data.ptr = stream};
    return epoll_ctl(epoll_fd, operation, stream->pipe.fd, &event) == 0;
}

static struct log_burst *burst_of(struct log_stream *stream)
{
    if (!stream->burst) {
        stream->burst = xcalloc(1, sizeof *stream->burst);
        stream->burst->stream = stream;
        DL_APPEND(bursts, stream->burst);
    }
    return stream->burst;
}

static void end_burst(struct log_stream *stream)
{
    if (!stream->burst || stream->burst->backlog > 0)
        return;
    log_pipe_shrink(&stream->pipe);
    DL_DELETE(bursts, stream->burst);
    timer_cancel(&stream->burst->timer);
    free(stream->burst);
    stream->burst = NULL;
    if (!bursts) {
        log_pipes_rest();
        log_outputs_rest();
    }
}

/* Copying */

static void end_batch(struct batch *batch)
{
    struct log_stream *stream = batch->stream;
    log_pipe_consume(&stream->pipe, batch->from_pipe);
    stream->burst->queued -= batch->from_pipe;
    stream->burst->backlog -= batch->size;
    if (batch->dropped > 0)
        owner.dropped(stream, batch->dropped);
    free(batch);
}

/* Takes over the text. */
static void begin_batch(struct log_stream *stream, struct log_formatted formatted, size_t from_pipe)
{
    struct log_output *output = &stream->output;
    struct batch *batch = xmalloc(sizeof *batch);
    *batch = (struct batch){stream, from_pipe, .size = formatted.text->bytes.length};
    stream->burst->queued += from_pipe;
    stream->burst->backlog += batch->size;
    for (int i = 0; i < LOG_OUTPUT_SINKS; i++) {
        if (!output->sinks[i])
            continue;
        if (log_sink_write(output->sinks[i], &output->writers[i], formatted.text, formatted.stamp,
                           on_written, batch))
            batch->writes_left++;
        else
            batch->dropped = batch->size;
    }
    log_text_drop(formatted.text);
    if (batch->writes_left == 0)
        end_batch(batch);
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
            clock_steady_ms() +
            (log_output_needs_whole_lines(&stream->output) ? HOLD_WHOLE_LINE_MS : HOLD_MS);
}

/*
 * Starts one batch out of the `pending` bytes that follow those queued, and returns how many it
 * took. With `release`, no unfinished line is held.
 */
static size_t copy_batch(struct log_stream *stream, size_t pending, bool release)
{
    struct log_burst *burst = stream->burst;
    size_t wanted = MIN(pending, log_output_batch_size(&stream->output));
    struct buf *seen = log_pipe_peek(&stream->pipe, burst->queued, wanted);
    size_t size = whole_lines(seen->data, seen->length);
    if (size == 0 && wanted < pending) {
        seen = log_pipe_peek(&stream->pipe, burst->queued, pending);
        size = whole_lines(seen->data, seen->length);
    }
    bool saw_all = seen->length == pending;
    if (saw_all && release)
        size = pending;
    else if (size == 0 && (!saw_all || line_outgrows_pipe(stream, pending)))
        size = whole_characters(seen->data, seen->length);

    size_t taken = 0;
    if (size > 0) {
        struct log_formatted formatted = log_output_format(&stream->output, seen->data, size);
        taken = formatted.taken;
        if (!formatted.text)
            formatted.text = log_text_borrow(seen, size);
        begin_batch(stream, formatted, taken);
        burst->release_ms = 0;
    }
    burst->held = pending - taken;
    bool rest_is_one_line = saw_all && taken == size && burst->held < 1024;
    burst->has_more = taken > 0 && burst->held > 0 && !rest_is_one_line;
    if (burst->held > 0 && !burst->has_more)
        hold_line(stream);
    return taken;
}

static void continue_flush(struct log_stream *stream)
{
    struct log_burst *burst = stream->burst;
    for (size_t taken = 1; taken > 0 && burst->to_flush > 0 && burst->backlog < BACKLOG_MAX;) {
        taken = copy_batch(stream, burst->to_flush, true);
        burst->to_flush -= taken;
    }
    if (burst->backlog == 0)
        burst->to_flush = 0;
}

/* Timing */

static void on_quiet(void *stream)
{
    end_burst(stream);
    owner.quiet(stream);
}

static void on_due(void *data)
{
    struct log_stream *stream = data;
    take_turn(stream, log_pipe_is_hung_up(&stream->pipe));
}

static void wait_for_output(struct log_stream *stream)
{
    struct log_burst *burst = stream->burst;
    if (burst->release_ms)
        timer_set(&burst->timer, burst->release_ms, on_due, stream);
    else
        timer_set(&burst->timer, clock_steady_ms() + QUIET_MS, on_quiet, stream);
}

static void listen_again(void *stream)
{
    watch(stream, EPOLL_CTL_MOD, EPOLLIN);
    wait_for_output(stream);
}

/* A chatty pipe is left to fill for as long as that does not hold up the app. */
static void pace(struct log_stream *stream)
{
    struct log_burst *burst = stream->burst;
    int64_t now = clock_steady_ms();
    size_t capacity = log_pipe_capacity(&stream->pipe);
    if (burst->fullest >= capacity / 2) {
        if (!log_pipe_grow(&stream->pipe)) {
            if (burst->pause_ms == 1 && burst->fullest >= capacity / 8 * 7)
                burst->flood_until_ms = now + FLOOD_MS;
            burst->pause_ms /= 2;
        }
    } else if (now - burst->copied_ms > burst->pause_ms + 2 || now < burst->flood_until_ms) {
        burst->pause_ms = 0;
    } else if (burst->fullest < capacity / 8 * 3) {
        burst->pause_ms += burst->pause_ms < PAUSE_MAX_MS;
    }
    burst->copied_ms = now;
    burst->fullest = 0;
    if (burst->pause_ms > 0) {
        watch(stream, EPOLL_CTL_MOD, 0);
        timer_set(&burst->timer, now + burst->pause_ms, listen_again, stream);
    } else {
        listen_again(stream);
    }
}

/* After a batch has begun or ended. */
static void plan_next_turn(struct log_stream *stream)
{
    if (stream->burst->queued > 0) {
        watch(stream, EPOLL_CTL_MOD, 0);
        timer_cancel(&stream->burst->timer);
    } else if (stream->burst->has_more) {
        listen_again(stream);
    } else {
        pace(stream);
    }
}

static void mark_ended(struct log_stream *stream)
{
    log_stream_stop(stream);
    stream->ended = true;
}

static void on_written(void *data, size_t dropped, UNUSED int cause)
{
    struct batch *batch = data;
    struct log_stream *stream = batch->stream;
    struct log_burst *burst = stream->burst;
    batch->dropped = MAX(batch->dropped, dropped);
    if (--batch->writes_left > 0)
        return;
    bool was_from_pipe = batch->from_pipe > 0 || burst->to_flush > 0;
    end_batch(batch);
    continue_flush(stream);
    struct log_sync_hold *hold = burst->backlog == 0 ? burst->flush_hold : NULL;
    if (hold) {
        burst->flush_hold = NULL;
        if (!stream->ended && log_pipe_is_hung_up(&stream->pipe) &&
            log_pipe_pending(&stream->pipe) == 0)
            mark_ended(stream);
    }
    if (stream->ended) {
        end_burst(stream);
        owner.ended(stream);
    } else if (was_from_pipe) {
        plan_next_turn(stream);
    } else if (burst->queued == 0 && !burst->timer) {
        wait_for_output(stream);
    }
    log_sync_release(hold);
}

static void take_turn(struct log_stream *stream, bool hung_up)
{
    struct log_burst *burst = burst_of(stream);
    if (burst->queued > 0 || burst->to_flush > 0)
        return;
    if (!poller) {
        watch(stream, EPOLL_CTL_MOD, EPOLLIN);
        return;
    }
    size_t pending = log_pipe_pending(&stream->pipe), held = burst->held;
    bool due = burst->release_ms && clock_steady_ms() >= burst->release_ms;
    burst->fullest = MAX(burst->fullest, pending);
    if (pending == 0 && hung_up) {
        mark_ended(stream);
        owner.ended(stream);
    } else if (pending == 0 ||
               (copy_batch(stream, pending, hung_up || due) == 0 && pending == held)) {
        wait_for_output(stream);
    } else {
        plan_next_turn(stream);
    }
}

/* One event at a time, since a turn may free the streams that later events would name. */
static void on_readable(UNUSED void *data, UNUSED int events)
{
    struct epoll_event event;
    int64_t deadline = clock_steady_us() + LOOP_SHARE_US;
    while (clock_steady_us() < deadline && epoll_wait(epoll_fd, &event, 1, 0) == 1)
        take_turn(event.data.ptr, event.events & EPOLLHUP);
}

/* The interface */

bool log_streams_init(const struct log_stream_events *events)
{
    owner = *events;
    epoll_fd = epoll_create1(EPOLL_CLOEXEC);
    if (epoll_fd < 0 || !log_pipes_init())
        return false;
    log_streams_resume();
    return poller;
}

void log_streams_pause(void)
{
    poller_cancel(&poller);
}

void log_streams_resume(void)
{
    poller_set(&poller, epoll_fd, UV_READABLE, on_readable, NULL);
}

void log_streams_flush(void)
{
    struct log_burst *burst, *next;
    DL_FOREACH_SAFE (bursts, burst, next)
        log_stream_flush(burst->stream);
}

bool log_stream_start(struct log_stream *stream)
{
    return watch(stream, EPOLL_CTL_ADD, EPOLLIN);
}

void log_stream_stop(struct log_stream *stream)
{
    if (!stream->ended)
        watch(stream, EPOLL_CTL_DEL, 0);
    if (stream->burst)
        timer_cancel(&stream->burst->timer);
    end_burst(stream);
}

bool log_stream_is_done(const struct log_stream *stream)
{
    return stream->ended && !stream->burst;
}

static size_t unqueued_size(const struct log_stream *stream)
{
    size_t queued = stream->burst ? stream->burst->queued : 0;
    size_t pending = stream->ended ? 0 : log_pipe_pending(&stream->pipe);
    return pending > queued ? pending - queued : 0;
}

void log_stream_flush(struct log_stream *stream)
{
    bool hung_up = !stream->ended && log_pipe_is_hung_up(&stream->pipe);
    size_t size = unqueued_size(stream);
    if (size > 0 && poller) {
        burst_of(stream)->to_flush = size;
        continue_flush(stream);
        plan_next_turn(stream);
    }
    struct log_burst *burst = stream->burst;
    if (burst && burst->backlog > 0 && !burst->flush_hold)
        burst->flush_hold = log_sync_hold(stream->output.source->app_name);
    if (hung_up && log_pipe_pending(&stream->pipe) == 0)
        mark_ended(stream);
}

const struct buf *log_stream_peek_rest(const struct log_stream *stream)
{
    return log_pipe_peek(&stream->pipe, stream->burst ? stream->burst->queued : 0,
                         unqueued_size(stream));
}

void log_stream_add(struct log_stream *stream, const char *text, size_t size)
{
    struct log_burst *burst = burst_of(stream);
    while (size > 0 && burst->backlog < BACKLOG_MAX) {
        struct log_formatted formatted = log_output_format(&stream->output, text, size);
        if (!formatted.text)
            formatted.text = log_text_copy(text, size);
        begin_batch(stream, formatted, 0);
        text += formatted.taken;
        size -= formatted.taken;
    }
    if (size > 0)
        owner.dropped(stream, size);
    if (stream->ended)
        end_burst(stream);
    else if (burst->backlog == 0 && !burst->timer)
        wait_for_output(stream);
}
