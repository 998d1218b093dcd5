#include "daemon/proc/errand.h"

#include "daemon/keeper/keeper.h"
#include "daemon/loop/loop.h"
#include "daemon/proc/tree.h"
#include "src/os/clock.h"

#include <stdlib.h>
#include <utlist.h>

struct errand {
    struct tree tree;
    struct timer *timer;
    errand_done_fn *done;
    void *data;
    struct errand *prev, *next;
};

static struct errand *errands;

void errand_cancel(struct errand *errand)
{
    tree_forget_orphans();
    tree_signal(&errand->tree, SIGKILL);
    timer_cancel(&errand->timer);
    DL_DELETE(errands, errand);
    free(errand);
}

static void finish(struct errand *errand, int status)
{
    errand_done_fn *done = errand->done;
    void *data = errand->data;
    errand_cancel(errand);
    done(data, status);
}

static void on_timeout(void *errand)
{
    finish(errand, ERRAND_TIMED_OUT);
}

struct errand *errand_run(const struct spawn *spawn, int64_t timeout_ms, errand_done_fn *done,
                          void *data, struct error *error)
{
    pid_t pid = spawn_process(spawn, error);
    if (pid < 0)
        return NULL;
    struct errand *errand = xmalloc(sizeof *errand);
    *errand = (struct errand){{spawn->mark, pid, keeper_pid(), true}, .done = done, .data = data};
    DL_APPEND(errands, errand);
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
