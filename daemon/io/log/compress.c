#include "daemon/io/log/compress.h"

#include "daemon/io/log/daemon_log.h"
#include "daemon/keeper/descriptors.h"
#include "daemon/loop/loop.h"
#include "daemon/proc/subprocess.h"
#include "src/base/text.h"
#include "src/os/clock.h"
#include "src/os/install.h"

#include <stdlib.h>
#include <string.h>
#include <utlist.h>

/* After this long a helper may be hanging, so the next log no longer waits for it. */
#define TURN_MS 10000

struct job {
    struct job *next;
    char path[];
};

static struct job *waiting, *running;
static struct job *current; /* the running job whose turn it is */
static struct timer *turn_timer;

static void next_turn(void *data);

static bool has_path(const struct job *jobs, const char *path)
{
    for (; jobs; jobs = jobs->next)
        if (text_equal(jobs->path, path))
            return true;
    return false;
}

static void on_done(void *data, int status, const char *last_line)
{
    struct job *job = data;
    if (*last_line)
        daemon_log("%s", last_line);
    if (status != 0)
        daemon_log("the rotated files of %s stay uncompressed until its next rotation", job->path);
    LL_DELETE(running, job);
    bool is_free = !current || current == job;
    free(job);
    if (is_free)
        next_turn(NULL);
}

static void run(struct job *job)
{
    LL_DELETE(waiting, job);
    LL_PREPEND(running, job);
    current = job;
    timer_set(&turn_timer, clock_steady_ms() + TURN_MS, next_turn, NULL);
    AUTO_FREE char *program = install_helper("gzip");
    struct spawn spawn = {
        .program = program,
        .argv = (char *const[]){program, job->path, NULL},
        .envp = (char *const[]){NULL},
        .fds = {FD_NULL, FD_NULL, SUBPROCESS_CAPTURE},
        .fd_count = 3,
        .umask = -1,
    };
    struct error error;
    if (!subprocess_run(&spawn, 0, on_done, job, &error))
        on_done(job, -1, error.text);
}

static void next_turn(UNUSED void *data)
{
    current = NULL;
    timer_cancel(&turn_timer);
    struct job *job = waiting;
    while (job && has_path(running, job->path))
        job = job->next;
    if (job)
        run(job);
}

void log_compress_archives(const char *path)
{
    if (has_path(waiting, path))
        return;
    size_t size = strlen(path) + 1;
    struct job *job = xmalloc(sizeof *job + size);
    memcpy(job->path, path, size);
    LL_APPEND(waiting, job);
    if (!current)
        next_turn(NULL);
}
