#include "daemon/io/log/log.h"

#include "daemon/io/log/alias.h"
#include "daemon/io/log/daemon_log.h"
#include "daemon/io/log/device.h"
#include "daemon/io/log/paths.h"
#include "daemon/io/log/stream.h"
#include "daemon/io/log/sync.h"
#include "src/base/text.h"
#include "src/os/clock.h"
#include "src/os/log_archive.h"
#include "src/os/trusted_file.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define DEFAULT_MAX_SIZE ((int64_t)50 * 1024 * 1024)
/* Past the time a start can take, only what comes just before an exit is worth its memory. */
#define KEEP_RECENT_MS 60000

struct log_capture {
    struct log_source source;
    struct log_stream streams[2];
    int64_t began_ms;
    const struct log_orphan_events *orphan_events; /* NULL until log_capture_release() */
    void *owner;
    bool needs_files;
};

static struct log_hooks outside;

static struct log_capture *capture_of(struct log_stream *stream)
{
    return CONTAINER_OF(stream->output.source, struct log_capture, source);
}

static void destroy(struct log_capture *capture)
{
    for (size_t i = 0; i < COUNT_OF(capture->streams); i++) {
        struct log_stream *stream = &capture->streams[i];
        log_stream_stop(stream);
        log_output_detach(&stream->output);
        if (capture->orphan_events)
            close(stream->pipe.fd);
    }
    if (capture->orphan_events)
        capture->orphan_events->closed(capture->owner);
    log_source_free(&capture->source);
    free(capture);
}

/* A pipe that has ended stays open until then: the next daemon expects it under its number. */
static void destroy_if_done(struct log_capture *capture)
{
    if (capture->orphan_events && log_stream_is_done(&capture->streams[0]) &&
        log_stream_is_done(&capture->streams[1]))
        destroy(capture);
}

static void on_stream_ended(struct log_stream *stream)
{
    destroy_if_done(capture_of(stream));
}

static void on_stream_dropped(struct log_stream *stream, size_t size)
{
    struct log_capture *capture = capture_of(stream);
    if (capture->owner)
        (capture->orphan_events ? capture->orphan_events->dropped : outside.dropped)(capture->owner,
                                                                                     size);
}

static void on_stream_quiet(struct log_stream *stream)
{
    struct log_capture *capture = capture_of(stream);
    if (clock_steady_ms() - capture->began_ms > KEEP_RECENT_MS &&
        capture->source.recent_is_error == stream->output.is_error)
        log_source_forget_recent(&capture->source);
}

void log_init(const struct log_hooks *hooks, bool to_stdio)
{
    static const struct log_stream_events events = {on_stream_quiet, on_stream_dropped,
                                                    on_stream_ended};
    outside = *hooks;
    log_paths_default_to_stdio(to_stdio);
    log_device_inspect_stdio();
    log_sinks_init(to_stdio);
    if (!log_streams_init(&events)) {
        daemon_log("cannot set up the copying of logs: %s", strerror(errno));
        exit(1);
    }
    daemon_log_use_background();
}

static struct log_rotation rotation_for(const struct app_config *config, const char *setting)
{
    int64_t unset = log_path_is_named(setting) ? 0 : DEFAULT_MAX_SIZE;
    return (struct log_rotation){
        .max_size = config->log_max_size >= 0 ? config->log_max_size : unset,
        .retain = config->log_retain,
        .compress = config->log_compress,
    };
}

static bool leads_somewhere(const char *path)
{
    return path && !text_equal(path, LOG_PATH_NOWHERE);
}

/* A full disk is no reason not to run. */
static bool check_path(const char *path, struct error *error)
{
    return !leads_somewhere(path) || log_file_check(path) || errno == ENOSPC || errno == EDQUOT ||
           fail(error, "cannot open the log %s: %s", path, trusted_strerror(errno));
}

bool log_paths_check(const struct log_paths *paths, struct error *error)
{
    return check_path(paths->out, error) && check_path(paths->both, error) &&
           check_path(paths->error, error);
}

static void attach_sinks(struct log_output *output, const struct app_config *config,
                         const struct log_paths *paths, bool inherited)
{
    const char *own = output->is_error ? paths->error : paths->out;
    const char *setting = output->is_error ? config->error_file : config->out_file;
    if (leads_somewhere(own))
        log_output_attach(output, 0, own, rotation_for(config, setting), inherited);
    if (leads_somewhere(paths->both) && !text_equal(own, paths->both))
        log_output_attach(output, 1, paths->both, rotation_for(config, config->log_file),
                          inherited);
}

struct log_capture *log_capture_begin(const struct app_config *config, int id, const int pipes[2],
                                      bool fresh, void *owner, struct error *error)
{
    struct log_capture *capture = xmalloc(sizeof *capture);
    *capture =
        (struct log_capture){.began_ms = clock_steady_ms(), .owner = owner, .needs_files = fresh};
    log_source_init(&capture->source, config, id);
    struct log_paths paths;
    log_paths_resolve(&paths, config, id);
    bool started = true;
    for (size_t i = 0; i < COUNT_OF(capture->streams); i++) {
        struct log_stream *stream = &capture->streams[i];
        stream->pipe.fd = pipes[i];
        stream->output = (struct log_output){.source = &capture->source, .is_error = i == 1};
        attach_sinks(&stream->output, config, &paths, !fresh);
        if (!log_stream_start(stream))
            started =
                fail(error, "cannot watch the output of %s: %s", config->name, strerror(errno));
    }
    log_paths_free(&paths);
    if (started)
        return capture;
    if (!fresh) {
        daemon_log("%s", error->text);
        return capture;
    }
    destroy(capture);
    return NULL;
}

static void on_created(void *hold, UNUSED size_t dropped, UNUSED int cause)
{
    log_sync_release(hold);
}

void log_capture_create_files(struct log_capture *capture)
{
    if (!capture->needs_files)
        return;
    capture->needs_files = false;
    for (size_t i = 0; i < COUNT_OF(capture->streams); i++) {
        for (int which = 0; which < LOG_OUTPUT_SINKS; which++) {
            struct log_sink *sink = capture->streams[i].output.sinks[which];
            if (sink && !log_sink_hangs(sink))
                log_sink_reopen(sink, on_created, log_sync_hold(capture->source.app_name));
        }
    }
}

void log_capture_flush(struct log_capture *capture)
{
    log_stream_flush(&capture->streams[0]);
    log_stream_flush(&capture->streams[1]);
}

void log_capture_add(struct log_capture *capture, const char *text, size_t size)
{
    log_stream_add(&capture->streams[0], text, size);
}

void log_capture_last_lines(struct log_capture *capture, size_t most, struct strlist *lines)
{
    log_capture_flush(capture);
    /* What the flush had to leave is remembered when it is written, so here it goes to a copy. */
    const struct log_source *source = &capture->source;
    struct log_source copy = {0};
    log_source_remember(&copy, source->recent_is_error, source->recent, source->recent_size);
    for (size_t i = 0; i < COUNT_OF(capture->streams); i++) {
        const struct buf *rest = log_stream_peek_rest(&capture->streams[i]);
        log_source_remember(&copy, capture->streams[i].output.is_error, rest->data, rest->length);
    }
    log_source_recent_lines(&copy, most, lines);
    log_source_free(&copy);
}

void log_capture_release(struct log_capture *capture, const struct log_orphan_events *orphan_events,
                         void *data)
{
    log_capture_create_files(capture);
    capture->orphan_events = orphan_events;
    capture->owner = data;
    /* After a takeover too, the output of an ended process comes before its replacement's. */
    for (size_t i = 0; i < COUNT_OF(capture->streams); i++)
        if (!capture->streams[i].ended && log_pipe_is_hung_up(&capture->streams[i].pipe))
            log_stream_flush(&capture->streams[i]);
    destroy_if_done(capture);
}

static bool is_live_log(const char *path)
{
    return log_sinks_have(path) || log_alias_exists(path) || text_equal(path, daemon_log_path());
}

bool log_is_own_file(const char *path)
{
    const char *suffix = log_archive_suffix(path);
    AUTO_FREE char *live = suffix ? xstrndup(path, (size_t)(suffix - path)) : NULL;
    return is_live_log(path) || (live && is_live_log(live));
}
