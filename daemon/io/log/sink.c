#include "daemon/io/log/sink.h"

#include "daemon/io/log/alias.h"
#include "daemon/io/log/compress.h"
#include "daemon/io/log/daemon_log.h"
#include "daemon/io/log/device.h"
#include "daemon/loop/background.h"
#include "src/os/clock.h"
#include "src/os/file.h"
#include "src/os/trusted_file.h"

#include <inttypes.h>
#include <pthread.h>
#include <unistd.h>
#include <uthash.h>
#include <utlist.h>

#define HANGS_AFTER_MS 10000
#define PROGRESS_CHECK_MS 250
#define SWEEP_MS 1000

enum request_kind {
    REQUEST_WRITE,
    REQUEST_REOPEN,
    REQUEST_EMPTY
};

struct request {
    enum request_kind kind;
    struct log_write write;
    struct log_text *text;
    int cause;
    atomic_bool is_carried_out; /* until then, `write` and `cause` are the thread's */
    log_sink_done_fn *done;     /* NULL once it has been called */
    void *data;
    struct request *prev, *next;
};

/* What a sink needs only while it has requests. */
struct job {
    struct log_sink *sink;
    struct request *running, *waiting;
    int64_t stalled_ms; /* counted check by check, so a daemon that was suspended blames no disk */
    struct job *prev, *next;
};

struct log_sink {
    UT_hash_handle hh;
    struct log_file file; /* the thread's, while there is a job */
    struct job *job;
    int64_t dropped; /* since `trouble` began */
    int users;
    int trouble; /* errno, from a failure until a write succeeds */
    bool is_device;
    bool is_patient;
    bool told_cannot_rotate;
    char path[];
};

/* Only the loop changes the table, so it locks only for that. */
static pthread_mutex_t table_lock = PTHREAD_MUTEX_INITIALIZER;
static struct log_sink *sinks;
static struct job *jobs; /* but for those that hang */
static struct timer *progress_timer, *sweep_timer;
static bool stdio_is_patient;

/* Trouble */

const char *log_strerror(int cause)
{
    return cause == EAGAIN      ? "nothing reads it"
           : cause == LOG_HANGS ? "its filesystem does not answer"
                                : trusted_strerror(cause);
}

static void note_dropped(struct log_sink *sink, size_t size, int cause)
{
    if (!sink->trouble)
        daemon_log("cannot write %s: %s; its output is dropped until that changes", sink->path,
                   log_strerror(cause));
    sink->trouble = cause;
    sink->dropped += (int64_t)size;
}

static void note_written(struct log_sink *sink)
{
    if (sink->trouble)
        daemon_log("%s is being written again; %" PRId64 " bytes were dropped (%s)", sink->path,
                   sink->dropped, log_strerror(sink->trouble));
    sink->trouble = 0;
    sink->dropped = 0;
}

static void note_rotation(struct log_sink *sink, const struct log_write *write)
{
    if (write->rotation_error && !sink->told_cannot_rotate)
        daemon_log("cannot rotate %s: %s", sink->path, trusted_strerror(write->rotation_error));
    if (write->rotation_error || write->rotated)
        sink->told_cannot_rotate = write->rotation_error;
    if (write->rotated && write->writer.rotation.compress)
        log_compress_archives(sink->path);
}

/* The table */

static struct log_sink *find(const char *path)
{
    struct log_sink *sink;
    HASH_FIND_STR(sinks, path, sink);
    return sink;
}

bool log_sinks_have(const char *path)
{
    pthread_mutex_lock(&table_lock);
    bool found = find(path);
    pthread_mutex_unlock(&table_lock);
    return found;
}

static void close_device(void *data)
{
    struct log_sink *sink = data;
    fd_close(&sink->file.fd);
}

/* Unused sinks last until now, so that a restart finds its FIFO open and its trouble reported. */
static void sweep(UNUSED void *data)
{
    struct log_sink *sink, *next;
    HASH_ITER (hh, sinks, sink, next) {
        if (sink->users > 0 || sink->job)
            continue;
        pthread_mutex_lock(&table_lock);
        HASH_DEL(sinks, sink); // NOLINT(clang-analyzer-unix.Malloc): it misreads uthash
        pthread_mutex_unlock(&table_lock);
        if (sink->file.fd >= 0)
            background_run(NULL, close_device, free, sink);
        else
            free(sink);
    }
    log_aliases_prune(log_sinks_have);
}

static void sweep_if_unused(const struct log_sink *sink)
{
    if (sink->users == 0 && !sweep_timer)
        timer_set(&sweep_timer, clock_steady_ms() + SWEEP_MS, sweep, NULL);
}

struct log_sink *log_sink_acquire(const char *path)
{
    int stdio = log_device_stdio_number(path);
    if (stdio == STDOUT_FILENO)
        path = "/dev/stdout";
    struct log_sink *sink = find(path);
    if (!sink) {
        size_t size = strlen(path) + 1;
        sink = xcalloc(1, sizeof *sink + size);
        sink->file.path = memcpy(sink->path, path, size);
        sink->file.fd = -1;
        sink->is_device = stdio >= 0;
        sink->file.is_patient = sink->is_patient = stdio_is_patient && stdio >= 0;
        pthread_mutex_lock(&table_lock);
        HASH_ADD_STR(sinks, path, sink);
        pthread_mutex_unlock(&table_lock);
    }
    sink->users++;
    return sink;
}

void log_sink_release(struct log_sink *sink)
{
    sink->users--;
    sweep_if_unused(sink);
}

void log_sinks_init(bool patient_stdio)
{
    stdio_is_patient = patient_stdio;
    log_files_hold_spares();
}

void log_sinks_visit(void (*visit)(void *data, struct log_sink *sink), void *data)
{
    for (struct log_sink *sink = sinks; sink; sink = sink->hh.next)
        if (sink->users > 0)
            visit(data, sink);
}

const char *log_sink_path(const struct log_sink *sink)
{
    return sink->path;
}

bool log_sink_is_shared(const struct log_sink *sink)
{
    return sink->users > 1;
}

bool log_sink_is_device(const struct log_sink *sink)
{
    return sink->is_device;
}

bool log_sink_is_busy(const struct log_sink *sink)
{
    return sink->job;
}

bool log_sink_hangs(const struct log_sink *sink)
{
    return sink->file.is_abandoned;
}

/* Requests */

/* On a background thread. */
static void carry_out(void *data)
{
    struct job *job = data;
    struct log_file *file = &job->sink->file;
    for (struct request *request = job->running; request && !file->is_abandoned;
         request = request->next) {
        bool worked = request->kind == REQUEST_WRITE    ? log_file_write(file, &request->write)
                      : request->kind == REQUEST_REOPEN ? log_file_reopen(file)
                                                        : log_file_empty(file);
        request->cause = worked ? 0 : errno ? errno : EIO;
        request->is_carried_out = true;
        file->has_progressed = true;
    }
    log_file_close_if_regular(file);
}

static void answer(struct log_sink *sink, struct request *request)
{
    log_sink_done_fn *done = request->done;
    if (!done)
        return;
    request->done = NULL;
    bool is_carried_out = request->is_carried_out;
    int cause = is_carried_out ? request->cause : LOG_HANGS;
    size_t dropped = is_carried_out ? request->write.dropped : request->write.size;
    if (is_carried_out)
        note_rotation(sink, &request->write);
    if (dropped > 0)
        note_dropped(sink, dropped, cause);
    else if (request->kind == REQUEST_WRITE)
        note_written(sink);
    done(request->data, dropped, cause);
}

/* The text goes first, so that the next batch finds its buffer free. */
static void answer_and_free(struct log_sink *sink, struct request *requests)
{
    struct request *request, *next;
    DL_FOREACH_SAFE (requests, request, next) {
        log_text_drop(request->text);
        answer(sink, request);
        free(request);
    }
}

static void give_up(struct job *job)
{
    struct request *request, *waiting = job->waiting;
    job->waiting = NULL;
    job->sink->file.is_abandoned = true;
    DL_DELETE(jobs, job);
    DL_FOREACH (job->running, request)
        answer(job->sink, request);
    answer_and_free(job->sink, waiting);
}

static void check_progress(UNUSED void *data)
{
    struct job *job, *next;
    DL_FOREACH_SAFE (jobs, job, next) {
        bool has_progressed = atomic_exchange(&job->sink->file.has_progressed, false);
        job->stalled_ms = has_progressed ? 0 : job->stalled_ms + PROGRESS_CHECK_MS;
        if (job->stalled_ms >= HANGS_AFTER_MS && !job->sink->is_patient)
            give_up(job);
    }
    if (jobs)
        timer_set(&progress_timer, clock_steady_ms() + PROGRESS_CHECK_MS, check_progress, NULL);
    else
        log_files_hold_spares();
}

bool log_sinks_are_working(int64_t patience_ms)
{
    const struct job *job;
    DL_FOREACH (jobs, job)
        if (job->stalled_ms < patience_ms)
            return true;
    return false;
}

static void on_carried_out(void *data);

static void run_waiting(struct job *job)
{
    job->running = job->waiting;
    job->waiting = NULL;
    job->stalled_ms = 0;
    DL_APPEND(jobs, job);
    background_run(NULL, carry_out, on_carried_out, job);
    if (!progress_timer)
        timer_set(&progress_timer, clock_steady_ms() + PROGRESS_CHECK_MS, check_progress, NULL);
}

static void on_carried_out(void *data)
{
    struct job *job = data;
    struct log_sink *sink = job->sink;
    if (atomic_exchange(&sink->file.is_abandoned, false))
        sink->file.last_writer = 0; /* its line does not go on after the gap */
    else
        DL_DELETE(jobs, job);
    if (sink->file.inode)
        sink->is_device = sink->file.is_device;
    answer_and_free(sink, job->running);
    if (job->waiting) {
        run_waiting(job);
        return;
    }
    sink->job = NULL;
    free(job);
    sweep_if_unused(sink);
}

static void submit(struct log_sink *sink, const struct request *model)
{
    struct request *request = memcpy(xmalloc(sizeof *request), model, sizeof *request);
    bool is_idle = !sink->job;
    if (is_idle) {
        sink->job = xcalloc(1, sizeof *sink->job);
        sink->job->sink = sink;
    }
    DL_APPEND(sink->job->waiting, request);
    if (is_idle)
        run_waiting(sink->job);
}

bool log_sink_write(struct log_sink *sink, const struct log_writer *writer, struct log_text *text,
                    size_t stamp, log_sink_done_fn *done, void *data)
{
    if (log_sink_hangs(sink)) {
        note_dropped(sink, text->bytes.length, LOG_HANGS);
        return false;
    }
    struct request request = {
        .kind = REQUEST_WRITE,
        .write = {*writer, text->bytes.data, text->bytes.length, .stamp = stamp},
        .text = log_text_hold(text),
        .done = done,
        .data = data,
    };
    request.write.writer.is_alone = !log_sink_is_shared(sink);
    submit(sink, &request);
    return true;
}

void log_sink_reopen(struct log_sink *sink, log_sink_done_fn *done, void *data)
{
    submit(sink, &(struct request){.kind = REQUEST_REOPEN, .done = done, .data = data});
}

void log_sink_empty(struct log_sink *sink, log_sink_done_fn *done, void *data)
{
    submit(sink, &(struct request){.kind = REQUEST_EMPTY, .done = done, .data = data});
}
