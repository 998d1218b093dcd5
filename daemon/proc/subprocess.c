#include "daemon/proc/subprocess.h"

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
#define OUTPUT_KEPT 300

struct subprocess {
    struct tree tree;
    struct timer *timer;
    int pipe;
    struct poller *poller;
    struct buf output; /* the end of it */
    subprocess_done_fn *done;
    void *data;
    struct subprocess *prev, *next;
};

static struct subprocess *subprocesses;
static uint64_t (*new_mark)(enum mark_kind kind);

void subprocesses_init(uint64_t (*next_mark)(enum mark_kind kind))
{
    new_mark = next_mark;
}

void subprocess_cancel(struct subprocess *subprocess)
{
    spawn_forget(subprocess->tree.pid);
    tree_signal(&subprocess->tree, SIGKILL);
    timer_cancel(&subprocess->timer);
    poller_cancel(&subprocess->poller);
    close(subprocess->pipe);
    buf_free(&subprocess->output);
    DL_DELETE(subprocesses, subprocess);
    free(subprocess);
}

static void read_output(void *data, UNUSED int events)
{
    struct subprocess *subprocess = data;
    char bytes[PIPE_SIZE];
    ssize_t size = read(subprocess->pipe, bytes, sizeof bytes);
    if (size == 0)
        poller_cancel(&subprocess->poller);
    if (size <= 0)
        return;
    buf_add(&subprocess->output, bytes, size);
    if (subprocess->output.length > OUTPUT_KEPT)
        buf_consume(&subprocess->output, subprocess->output.length - OUTPUT_KEPT);
}

static char *last_line(const char *text, size_t size)
{
    while (size > 0 && isspace((unsigned char)text[size - 1]))
        size--;
    const char *newline = memrchr(text, '\n', size), *start = newline ? newline + 1 : text;
    return xstrndup(start, text + size - start);
}

static void finish(struct subprocess *subprocess, int status)
{
    subprocess_done_fn *done = subprocess->done;
    void *data = subprocess->data;
    read_output(subprocess, 0);
    AUTO_FREE char *last_output =
        last_line(buf_str(&subprocess->output), subprocess->output.length);
    subprocess_cancel(subprocess);
    done(data, status, last_output);
}

/* Its exit follows, and then this is its last line. */
static void on_executed(void *data, const char *problem)
{
    struct subprocess *subprocess = data;
    if (problem)
        buf_add_str(&subprocess->output, problem);
}

static void on_timeout(void *subprocess)
{
    finish(subprocess, SUBPROCESS_TIMED_OUT);
}

struct subprocess *subprocess_run(struct spawn *spawn, int64_t timeout_ms, subprocess_done_fn *done,
                                  void *data, struct error *error)
{
    int ends[2];
    if (pipe2(ends, O_CLOEXEC) < 0) {
        fail(error, "cannot create a pipe: %s", strerror(errno));
        return NULL;
    }
    fcntl(ends[0], F_SETFL, O_NONBLOCK);
    credentials_give_pipe(spawn->credentials, ends[1]);
    for (int i = 0; i < spawn->fd_count; i++)
        if (spawn->fds[i] == SUBPROCESS_CAPTURE)
            spawn->fds[i] = ends[1];
    spawn->mark = new_mark(MARK_SUBPROCESS);
    struct subprocess *subprocess = spawn->data = xmalloc(sizeof *subprocess);
    pid_t pid = spawn_process(spawn, on_executed, error);
    close(ends[1]);
    if (pid < 0) {
        close(ends[0]);
        free(subprocess);
        return NULL;
    }
    *subprocess = (struct subprocess){
        {spawn->mark, pid, keeper_pid(), true}, .pipe = ends[0], .done = done, .data = data};
    DL_APPEND(subprocesses, subprocess);
    poller_set(&subprocess->poller, subprocess->pipe, UV_READABLE, read_output, subprocess);
    if (timeout_ms > 0)
        timer_set(&subprocess->timer, clock_steady_ms() + timeout_ms, on_timeout, subprocess);
    return subprocess;
}

bool subprocess_note_exit(pid_t pid, int status)
{
    struct subprocess *subprocess;
    DL_SEARCH_SCALAR(subprocesses, subprocess, tree.pid, pid);
    if (subprocess)
        finish(subprocess, status);
    return subprocess != NULL;
}

char *subprocess_outcome(int status, const char *last_output)
{
    AUTO_FREE char *how =
        status == SUBPROCESS_TIMED_OUT ? xstrdup("timed out") : exit_status_text(status);
    return xasprintf("%s%s%s", how, *last_output ? ": " : "", last_output);
}
