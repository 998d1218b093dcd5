#include "daemon/storage/list/durable_file.h"

#include "daemon/loop/background.h"
#include "src/os/file.h"
#include "src/os/path.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#define LIMIT_MS 30000

struct job {
    int (*act)(struct job *job);
    char *path;
    struct buf text;
    struct buf *result; /* for a read */
    int cause;
    durable_done_fn *done; /* NULL once it has been called */
    void *data;
};

static int sync_folder(const char *path)
{
    AUTO_FREE char *parent = path_parent(path);
    AUTO_CLOSE int folder = open(parent, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    return folder >= 0 && fsync(folder) == 0 ? 0 : errno;
}

static bool write_and_sync(int fd, const struct buf *text)
{
    return fd_write_all(fd, text->data, text->length) && fdatasync(fd) == 0;
}

static int append(struct job *job)
{
    AUTO_CLOSE int fd = open(job->path, O_WRONLY | O_APPEND | O_NOFOLLOW | O_CLOEXEC);
    if (fd < 0)
        return errno;
    off_t before = lseek(fd, 0, SEEK_END);
    if (write_and_sync(fd, &job->text))
        return 0;
    int cause = errno;
    return ftruncate(fd, before) == 0 ? cause : errno;
}

static int replace(struct job *job)
{
    AUTO_FREE char *sibling = xasprintf("%s.new", job->path);
    AUTO_CLOSE int fd = open(sibling, O_WRONLY | O_CREAT | O_TRUNC | O_NOFOLLOW | O_CLOEXEC, 0600);
    if (fd < 0 || fchmod(fd, 0600) < 0 || !write_and_sync(fd, &job->text) ||
        rename(sibling, job->path) < 0) {
        int cause = errno;
        unlink(sibling);
        return cause;
    }
    return sync_folder(job->path);
}

static int remove_file(struct job *job)
{
    if (unlink(job->path) < 0)
        return errno == ENOENT ? 0 : errno;
    return sync_folder(job->path);
}

static int read_file(struct job *job)
{
    return file_read(job->path, &job->text, DURABLE_READ_MAX) ? 0 : errno;
}

static void work(void *data)
{
    struct job *job = data;
    job->cause = job->act(job);
}

static void on_overdue(void *data)
{
    struct job *job = data;
    durable_done_fn *done = job->done;
    job->done = NULL;
    done(job->data, ETIMEDOUT);
}

static void after_work(void *data)
{
    AUTO_FREE struct job *job = data;
    if (job->done && job->result)
        *job->result = job->text;
    else
        buf_free(&job->text);
    free(job->path);
    if (job->done)
        job->done(job->data, job->cause);
}

static void submit(const char *path, struct job wanted, struct buf *text)
{
    if (text) {
        wanted.text = *text;
        *text = (struct buf){0};
    }
    /* Retries must not pile up behind a write that hangs. */
    if (background_queue_busy_ms(path) >= LIMIT_MS) {
        buf_free(&wanted.text);
        wanted.done(wanted.data, ETIMEDOUT);
        return;
    }
    struct job *job = xmalloc(sizeof *job);
    *job = wanted;
    job->path = xstrdup(path);
    background_run_within(path, LIMIT_MS, work, on_overdue, after_work, job);
}

void durable_replace(const char *path, struct buf *text, durable_done_fn *done, void *data)
{
    submit(path, (struct job){replace, .done = done, .data = data}, text);
}

void durable_append(const char *path, struct buf *text, durable_done_fn *done, void *data)
{
    submit(path, (struct job){append, .done = done, .data = data}, text);
}

void durable_remove(const char *path, durable_done_fn *done, void *data)
{
    submit(path, (struct job){remove_file, .done = done, .data = data}, NULL);
}

void durable_read(const char *path, struct buf *text, durable_done_fn *done, void *data)
{
    submit(path, (struct job){read_file, .result = text, .done = done, .data = data}, NULL);
}

const char *durable_strerror(int cause)
{
    return cause == ETIMEDOUT ? "the disk does not answer" : strerror(cause);
}
