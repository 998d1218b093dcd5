#include "daemon/io/log/log.h"

#include "daemon/io/log/compress.h"
#include "daemon/io/log/daemon_log.h"
#include "daemon/io/log/device.h"
#include "daemon/io/log/paths.h"
#include "daemon/io/log/sink.h"
#include "daemon/io/log/stream.h"
#include "src/base/text.h"
#include "src/os/file.h"
#include "src/os/log_archive.h"
#include "src/os/trusted_file.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define DEFAULT_MAX_SIZE ((int64_t)50 * 1024 * 1024)
/* Past the time a start can take, only what comes just before an exit is worth its memory. */
#define KEEP_RECENT_MS 60000

struct log_capture {
    struct log_source source;
    struct log_stream streams[2];
    uint64_t began_ms;
    void (*closed)(void *data); /* NULL until log_capture_release() */
    void *data;
};

static uv_loop_t *event_loop;

static struct log_capture *capture_of(struct log_stream *stream)
{
    return CONTAINER_OF(stream->output.source, struct log_capture, source);
}

static void destroy(struct log_capture *capture)
{
    for (size_t i = 0; i < COUNT_OF(capture->streams); i++) {
        struct log_stream *stream = &capture->streams[i];
        log_stream_stop(stream);
        log_writer_detach(&stream->output.writers[0]);
        log_writer_detach(&stream->output.writers[1]);
        if (capture->closed)
            close(stream->pipe.fd);
    }
    if (capture->closed)
        capture->closed(capture->data);
    log_source_free(&capture->source);
    free(capture);
}

/* A pipe that has ended stays open until then: the next daemon expects it under its number. */
static void destroy_if_done(struct log_capture *capture)
{
    if (capture->closed && capture->streams[0].ended && capture->streams[1].ended)
        destroy(capture);
}

static void on_stream_ended(struct log_stream *stream)
{
    destroy_if_done(capture_of(stream));
}

static void on_stream_quiet(struct log_stream *stream)
{
    struct log_capture *capture = capture_of(stream);
    if (uv_now(event_loop) - capture->began_ms > KEEP_RECENT_MS &&
        capture->source.recent_is_error == stream->output.is_error)
        log_source_forget_recent(&capture->source);
}

void log_init(const struct log_hooks *hooks, bool to_stdio)
{
    uv_loop_t *loop = uv_default_loop();
    event_loop = loop;
    log_paths_default_to_stdio(to_stdio);
    log_compress_init(hooks);
    log_outputs_init(hooks->dropped);
    log_sinks_init(loop, to_stdio);
    if (!log_streams_init(loop, &(struct log_stream_events){on_stream_quiet, on_stream_ended})) {
        daemon_log("cannot set up the copying of logs: %s", strerror(errno));
        exit(1);
    }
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

/* A full disk is no reason not to run. */
static bool attach(struct log_writer *writer, const char *path, struct error *error)
{
    if (!path || text_equal(path, LOG_PATH_NOWHERE) || log_writer_attach(writer, path) ||
        errno == ENOSPC || errno == EDQUOT)
        return true;
    return fail(error, "cannot open the log %s: %s", path, trusted_strerror(errno));
}

static bool start_stream(struct log_stream *stream, const char *own, const char *combined,
                         struct error *error)
{
    struct log_writer *writers = stream->output.writers;
    if (!attach(&writers[0], own, error) ||
        !attach(&writers[1], text_equal(own, combined) ? NULL : combined, error))
        return false;
    return log_stream_start(stream) ||
           fail(error, "cannot watch the pipe to %s: %s", own, strerror(errno));
}

struct log_capture *log_capture_begin(const struct app_config *config, int id, const int pipes[2],
                                      bool fresh, void *owner, struct error *error)
{
    struct log_capture *capture = xcalloc(1, sizeof *capture);
    log_source_init(&capture->source, config, id);
    capture->source.owner = owner;
    capture->began_ms = uv_now(event_loop);
    for (size_t i = 0; i < COUNT_OF(capture->streams); i++) {
        struct log_output *output = &capture->streams[i].output;
        capture->streams[i].pipe.fd = pipes[i];
        log_output_init(output, &capture->source, i == 1, !fresh);
        output->writers[0].rotation =
            rotation_for(config, i ? config->error_file : config->out_file);
        output->writers[1].rotation = rotation_for(config, config->log_file);
    }

    struct log_paths paths;
    log_paths_resolve(&paths, config, id);
    bool started = start_stream(&capture->streams[0], paths.out, paths.both, error) &&
                   start_stream(&capture->streams[1], paths.error, paths.both, error);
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

void log_capture_create_files(struct log_capture *capture)
{
    for (size_t i = 0; i < COUNT_OF(capture->streams); i++) {
        log_writer_create_file(&capture->streams[i].output.writers[0]);
        log_writer_create_file(&capture->streams[i].output.writers[1]);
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
    log_source_recent_lines(&capture->source, most, lines);
}

void log_capture_release(struct log_capture *capture, void (*closed)(void *data), void *data)
{
    log_capture_create_files(capture);
    capture->source.owner = NULL;
    capture->closed = closed;
    capture->data = data;
    destroy_if_done(capture);
}

void log_finish(void)
{
    log_streams_finish();
}

void log_reopen_all(void)
{
    daemon_log_reopen();
    log_sinks_reopen();
}

bool log_truncate(const char *path, struct error *error)
{
    /* A device has nothing to empty, and /dev/stdout may lead to a file that is not ours. */
    struct stat file;
    if (log_device_stdio_number(path) >= 0 || (stat(path, &file) == 0 && !S_ISREG(file.st_mode)))
        return true;
    AUTO_CLOSE int fd = trusted_open(path, O_WRONLY | O_TRUNC, 0);
    return fd >= 0 || errno == ENOENT ||
           fail(error, "cannot empty %s: %s", path, trusted_strerror(errno));
}

bool log_is_own_file(const char *path)
{
    const char *suffix = log_archive_suffix(path);
    AUTO_FREE char *live = xstrndup(path, suffix ? (size_t)(suffix - path) : strlen(path));
    return log_sinks_have(path) || log_sinks_have(live) || text_equal(live, daemon_log_path());
}

void log_sync(UNUSED const char *app_name, void (*done)(void *data), void *data)
{
    done(data);
}

bool log_paths_check(UNUSED const struct log_paths *paths, UNUSED struct error *error)
{
    return true;
}
