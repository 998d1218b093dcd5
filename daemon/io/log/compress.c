#include "daemon/io/log/compress.h"

#include "daemon/io/log/daemon_log.h"
#include "src/base/text.h"
#include "src/os/install.h"

#include <stdlib.h>
#include <string.h>
#include <utlist.h>

struct job {
    struct job *next;
    char path[];
};

static struct log_hooks outside;
static struct job *waiting;
static bool running;

static void run_next(void);

static void on_done(void *data, bool ok)
{
    struct job *job = data;
    if (!ok)
        daemon_log("the rotated files of %s stay uncompressed until its next rotation", job->path);
    free(job);
    running = false;
    run_next();
}

static void run_next(void)
{
    struct job *job = waiting;
    if (running || !job)
        return;
    waiting = job->next;
    running = true;
    AUTO_FREE char *program = install_helper("gzip");
    outside.run_helper((char *[]){program, job->path, NULL}, on_done, job);
}

void log_compress_init(const struct log_hooks *hooks)
{
    outside = *hooks;
}

void log_compress_archives(const char *path)
{
    struct job *job;
    LL_FOREACH (waiting, job)
        if (text_equal(job->path, path))
            return;
    size_t size = strlen(path) + 1;
    job = xmalloc(sizeof *job + size);
    memcpy(job->path, path, size);
    LL_APPEND(waiting, job);
    run_next();
}
