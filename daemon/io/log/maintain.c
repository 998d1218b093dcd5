/* Emptying and reopening logs, on request. */
#include "daemon/io/log/daemon_log.h"
#include "daemon/io/log/device.h"
#include "daemon/io/log/log.h"
#include "daemon/io/log/sink.h"
#include "daemon/loop/background.h"
#include "src/base/text.h"
#include "src/os/clock.h"
#include "src/os/path.h"

#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>
#include <utlist.h>

#define REOPEN_WAIT_MS 5000

/* Emptying */

struct truncation {
    struct log_sink *sink;
    log_done_fn *done;
    void *data;
};

static void on_emptied(void *data, UNUSED size_t dropped, int cause)
{
    AUTO_FREE struct truncation *truncation = data;
    AUTO_FREE char *problem =
        cause
            ? xasprintf("cannot empty %s: %s", log_sink_path(truncation->sink), log_strerror(cause))
            : NULL;
    truncation->done(truncation->data, problem);
}

void log_truncate(const char *path, log_done_fn *done, void *data)
{
    struct log_sink *sink = log_sink_acquire(path);
    struct truncation *truncation = xmalloc(sizeof *truncation);
    *truncation = (struct truncation){sink, done, data};
    /* A device has nothing to empty, and /dev/stdout may lead to a file that is not ours. */
    if (log_sink_is_device(sink))
        on_emptied(truncation, 0, 0);
    else if (log_sink_hangs(sink))
        on_emptied(truncation, 0, LOG_HANGS);
    else
        log_sink_empty(sink, on_emptied, truncation);
    log_sink_release(sink);
}

/* Reopening. A file is opened anew for each write, so most need only be seen to exist. */

struct reopening {
    struct folder *folders; /* those still being worked on */
    struct timer *timer;
    log_done_fn *done; /* NULL once it has been called */
    void *data;
    char *problem;
};

/* One job looks at the logs of one folder, which hang together if they hang. */
struct folder {
    struct reopening *reopening;
    char *path;
    struct strlist logs; /* the job empties the names of those that exist */
    int pending;
    struct folder *prev, *next;
};

static void note_hang(struct reopening *reopening, const char *folder)
{
    if (!reopening->problem)
        reopening->problem =
            xasprintf("cannot reopen the logs in %s: %s", folder, log_strerror(LOG_HANGS));
}

static void report(void *data)
{
    struct reopening *reopening = data;
    timer_cancel(&reopening->timer);
    if (reopening->folders)
        note_hang(reopening, reopening->folders->path);
    if (reopening->done)
        reopening->done(reopening->data, reopening->problem);
    reopening->done = NULL;
    if (reopening->folders)
        return;
    free(reopening->problem);
    free(reopening);
}

static void on_reopened(void *data, UNUSED size_t dropped, int cause)
{
    struct folder *folder = data;
    struct reopening *reopening = folder->reopening;
    if (cause == LOG_HANGS)
        note_hang(reopening, folder->path);
    if (--folder->pending > 0)
        return;
    DL_DELETE(reopening->folders, folder);
    strlist_free(&folder->logs);
    free(folder->path);
    free(folder);
    if (!reopening->folders)
        report(reopening);
}

static void reopen(struct folder *folder, struct log_sink *sink)
{
    if (log_sink_hangs(sink)) {
        note_hang(folder->reopening, folder->path);
        return;
    }
    folder->pending++;
    log_sink_reopen(sink, on_reopened, folder);
}

/* On a background thread. */
static void find_missing(void *data)
{
    struct folder *folder = data;
    struct stat status;
    /* A FIFO is opened too: the last daemon's descriptor is about to be closed. */
    for (size_t i = 0; i < folder->logs.count; i++)
        if (stat(folder->logs.items[i], &status) == 0 && !S_ISFIFO(status.st_mode))
            folder->logs.items[i][0] = '\0';
}

static void create_missing(void *data)
{
    struct folder *folder = data;
    for (size_t i = 0; i < folder->logs.count; i++) {
        if (!log_sinks_have(folder->logs.items[i]))
            continue;
        struct log_sink *sink = log_sink_acquire(folder->logs.items[i]);
        reopen(folder, sink);
        log_sink_release(sink);
    }
    on_reopened(folder, 0, 0);
}

static void add_sink(void *data, struct log_sink *sink)
{
    /* The daemon's own stdout has no name under which it could have been moved. */
    if (log_device_stdio_number(log_sink_path(sink)) >= 0)
        return;
    struct reopening *reopening = data;
    AUTO_FREE char *parent = path_parent(log_sink_path(sink));
    struct folder *folder = reopening->folders;
    if (!folder || !text_equal(folder->path, parent)) {
        folder = xmalloc(sizeof *folder);
        *folder = (struct folder){reopening, xstrdup(parent), .pending = 1};
        DL_PREPEND(reopening->folders, folder);
    }
    if (log_sink_is_device(sink) || log_sink_is_busy(sink))
        reopen(folder, sink);
    else
        strlist_add(&folder->logs, log_sink_path(sink));
}

void log_reopen_all_then(log_done_fn *done, void *data)
{
    daemon_log_reopen();
    struct reopening *reopening = xmalloc(sizeof *reopening);
    *reopening = (struct reopening){.done = done, .data = data};
    log_sinks_visit(add_sink, reopening);
    struct folder *folder;
    DL_FOREACH (reopening->folders, folder) {
        AUTO_FREE char *queue = xasprintf("reopen logs in %s", folder->path);
        background_run(queue, find_missing, create_missing, folder);
    }
    if (reopening->folders)
        timer_set(&reopening->timer, clock_steady_ms() + REOPEN_WAIT_MS, report, reopening);
    else
        report(reopening);
}

void log_reopen_all(void)
{
    log_reopen_all_then(NULL, NULL);
}
