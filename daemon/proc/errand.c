#include "daemon/proc/errand.h"

#include "daemon/keeper/keeper.h"
#include "daemon/loop/loop.h"
#include "daemon/proc/exit_status.h"
#include "daemon/proc/tree.h"
#include "src/os/clock.h"
#include "src/os/file.h"

#include <ctype.h>
#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>
#include <utlist.h>

#define PIPE_SIZE (64 * 1024)
#define HEARD_MAX 300

struct errand {
    struct tree tree;
    struct timer *timer;
    int pipe;
    struct poller *poller;
    struct buf heard; /* the end of it */
    errand_done_fn *done;
    void *data;
    struct errand *prev, *next;
};

static struct errand *errands;
static uint64_t (*new_mark)(enum mark_kind kind);

void errands_init(uint64_t (*next_mark)(enum mark_kind kind))
{
    new_mark = next_mark;
}

void errand_cancel(struct errand *errand)
{
    tree_forget_orphans();
    tree_signal(&errand->tree, SIGKILL);
    timer_cancel(&errand->timer);
    poller_cancel(&errand->poller);
    close(errand->pipe);
    buf_free(&errand->heard);
    DL_DELETE(errands, errand);
    free(errand);
}

static void hear(void *data, UNUSED int events)
{
    struct errand *errand = data;
    char bytes[PIPE_SIZE];
    ssize_t size = read(errand->pipe, bytes, sizeof bytes);
    if (size == 0)
        poller_cancel(&errand->poller);
    if (size <= 0)
        return;
    buf_add(&errand->heard, bytes, size);
    if (errand->heard.length > HEARD_MAX)
        buf_consume(&errand->heard, errand->heard.length - HEARD_MAX);
}

static char *last_line(const char *text, size_t size)
{
    while (size > 0 && isspace((unsigned char)text[size - 1]))
        size--;
    const char *newline = memrchr(text, '\n', size), *start = newline ? newline + 1 : text;
    return xstrndup(start, text + size - start);
}

static void finish(struct errand *errand, int status)
{
    errand_done_fn *done = errand->done;
    void *data = errand->data;
    hear(errand, 0);
    AUTO_FREE char *said = last_line(buf_str(&errand->heard), errand->heard.length);
    errand_cancel(errand);
    done(data, status, said);
}

static void on_timeout(void *errand)
{
    finish(errand, ERRAND_TIMED_OUT);
}

struct errand *errand_run(struct spawn *spawn, int64_t timeout_ms, errand_done_fn *done, void *data,
                          struct error *error)
{
    int ends[2];
    if (pipe2(ends, O_CLOEXEC) < 0) {
        fail(error, "cannot create a pipe: %s", strerror(errno));
        return NULL;
    }
    fcntl(ends[0], F_SETFL, O_NONBLOCK);
    credentials_give_pipe(spawn->credentials, ends[1]);
    for (int i = 0; i < spawn->fd_count; i++)
        if (spawn->fds[i] == ERRAND_HEARD)
            spawn->fds[i] = ends[1];
    spawn->mark = new_mark(MARK_ERRAND);
    pid_t pid = spawn_process(spawn, error);
    close(ends[1]);
    if (pid < 0) {
        close(ends[0]);
        return NULL;
    }
    struct errand *errand = xmalloc(sizeof *errand);
    *errand = (struct errand){
        {spawn->mark, pid, keeper_pid(), true}, .pipe = ends[0], .done = done, .data = data};
    DL_APPEND(errands, errand);
    poller_set(&errand->poller, errand->pipe, UV_READABLE, hear, errand);
    if (timeout_ms > 0)
        timer_set(&errand->timer, clock_steady_ms() + timeout_ms, on_timeout, errand);
    return errand;
}

bool errand_note_exit(pid_t pid, int status)
{
    struct errand *errand;
    DL_SEARCH_SCALAR(errands, errand, tree.pid, pid);
    if (errand)
        finish(errand, status);
    return errand != NULL;
}

char *errand_outcome(int status, const char *said)
{
    AUTO_FREE char *how =
        status == ERRAND_TIMED_OUT ? xstrdup("timed out") : exit_status_text(status);
    return xasprintf("%s%s%s", how, *said ? ": " : "", said);
}
