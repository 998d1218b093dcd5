#include "daemon/storage/list/durable_file.h"

#include "daemon/loop/background.h"
#include "src/os/file.h"
#include "src/os/path.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

struct job {
    char *path;
    char *sibling; /* NULL to append */
    char *folder;
    struct buf text;
    int cause;
    durable_done_fn *done;
    void *data;
};

static bool write_and_sync(int fd, const struct buf *text)
{
    return fd_write_all(fd, text->data, text->length) && fdatasync(fd) == 0;
}

static int append(const struct job *job)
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

static int replace(const struct job *job)
{
    AUTO_CLOSE int fd =
        open(job->sibling, O_WRONLY | O_CREAT | O_TRUNC | O_NOFOLLOW | O_CLOEXEC, 0600);
    if (fd < 0 || fchmod(fd, 0600) < 0 || !write_and_sync(fd, &job->text) ||
        rename(job->sibling, job->path) < 0) {
        int cause = errno;
        unlink(job->sibling);
        return cause;
    }
    AUTO_CLOSE int folder = open(job->folder, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    return folder >= 0 && fsync(folder) == 0 ? 0 : errno;
}

static void work(void *data)
{
    struct job *job = data;
    job->cause = job->sibling ? replace(job) : append(job);
}

static void after_work(void *data)
{
    struct job *job = data;
    buf_free(&job->text);
    free(job->path);
    free(job->sibling);
    free(job->folder);
    job->done(job->data, job->cause);
    free(job);
}

static void submit(const char *path, bool replacing, struct buf *text, durable_done_fn *done,
                   void *data)
{
    struct job *job = xmalloc(sizeof *job);
    *job = (struct job){.path = xstrdup(path),
                        .sibling = replacing ? xasprintf("%s.new", path) : NULL,
                        .folder = path_parent(path),
                        .text = *text,
                        .done = done,
                        .data = data};
    *text = (struct buf){0};
    background_run(path, work, after_work, job);
}

void durable_replace(const char *path, struct buf *text, durable_done_fn *done, void *data)
{
    submit(path, true, text, done, data);
}

void durable_append(const char *path, struct buf *text, durable_done_fn *done, void *data)
{
    submit(path, false, text, done, data);
}
