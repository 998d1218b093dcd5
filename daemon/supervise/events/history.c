/*
 * There is one queue for all apps. Their files are on one disk, so if that hangs it costs one
 * thread; and a single number can tell the next daemon how far this one came.
 */
#include "daemon/supervise/events/history.h"

#include "daemon/loop/background.h"
#include "daemon/supervise/events/event_buffer.h"
#include "daemon/supervise/events/history_files.h"
#include "src/base/text.h"
#include "src/os/clock.h"

#include <stdlib.h>
#include <string.h>
#include <utlist.h>

/* An app that has exited is started again first. */
#define DELAY_MS 3
/* The thread reports back this often, which tells a slow disk from one that hangs. */
#define BATCH_MS 10
#define STALLED_AFTER_MS 1000
#define MERGED_LINES_MAX 4096
/* While the disk hangs, lines beyond this are left out. */
#define BACKLOG_MAX ((size_t)8 * 1024 * 1024)

/* A change; or, with HISTORY_NONE, a request to sync or to read. */
struct task {
    enum history_action action;
    int64_t seq;
    bool inherited;
    char *name; /* NULL to sync */
    char *new_name;
    struct buf lines;
    json_t *events;
    /* The thread never looks at these, so they may be cleared while it has the task. */
    loop_fn *synced;
    void (*read)(void *data, json_t *events);
    void *data;
    struct task *prev, *next;
};

static struct {
    struct task *waiting;
    struct task *batch; /* the thread's, while `began_at` is not 0 */
    struct task *rest;  /* where in the batch the thread left off */
    int64_t began_at;
    bool stalled;
    size_t backlog;
    struct timer *timer; /* the delay, or else the thread's deadline */
} queue;

static void make_change(const struct task *task)
{
    if (task->inherited && task->seq <= event_buffer_stored_seq())
        return;
    if (task->action == HISTORY_REMOVE)
        history_files_remove(task->name);
    else if (task->action == HISTORY_RENAME)
        history_files_rename(task->name, task->new_name);
    else if (!task->inherited || !history_files_contain(task->name, &task->lines))
        history_files_append(task->name, &task->lines);
    event_buffer_mark_stored(task->seq);
}

static void work(UNUSED void *data)
{
    int64_t until = clock_steady_ms() + BATCH_MS;
    struct task *task = queue.batch;
    do {
        if (task->action != HISTORY_NONE)
            make_change(task);
        else if (task->name)
            task->events = history_files_read(task->name);
        task = task->next;
    } while (task && clock_steady_ms() < until);
    queue.rest = task;
}

static json_t *stall_warning(const char *name)
{
    return json_pack("[{s:I,s:s,s:o,s:s}]", "time", (json_int_t)clock_wall_ms(), "event", "warning",
                     "name", json_text(name), "text",
                     "the history cannot be read: the disk of pm's home does not answer");
}

/* At most once. `events` is NULL if they could not be read. */
static void answer(struct task *task, json_t *events)
{
    if (task->synced)
        task->synced(task->data);
    if (task->read) {
        json_auto_t *shown = events ? json_incref(events) : stall_warning(task->name);
        task->read(task->data, shown);
    }
    task->synced = NULL;
    task->read = NULL;
}

static void finish(struct task *task)
{
    answer(task, task->events);
    queue.backlog -= task->lines.length;
    json_decref(task->events);
    buf_free(&task->lines);
    free(task->name);
    free(task->new_name);
    free(task);
}

static void on_stalled(UNUSED void *data)
{
    queue.stalled = true;
    struct task *task;
    DL_FOREACH (queue.batch, task)
        answer(task, NULL);
    DL_FOREACH (queue.waiting, task)
        answer(task, NULL);
}

static void on_worked(void *data);

static void start_batch(UNUSED void *data)
{
    DL_CONCAT(queue.batch, queue.waiting);
    queue.waiting = NULL;
    queue.began_at = queue.batch ? clock_steady_ms() : 0;
    timer_set(&queue.timer, queue.batch ? queue.began_at + STALLED_AFTER_MS : 0, on_stalled, NULL);
    if (queue.batch)
        background_run(NULL, work, on_worked, NULL);
}

static void on_worked(UNUSED void *data)
{
    queue.stalled = false;
    while (queue.batch != queue.rest) {
        struct task *task = queue.batch;
        DL_DELETE(queue.batch, task);
        finish(task);
    }
    start_batch(NULL);
}

static struct task *task_new(const char *name)
{
    struct task *task = xcalloc(1, sizeof *task);
    task->name = name ? xstrdup(name) : NULL;
    return task;
}

static bool can_merge(const struct task *task, const struct history_change *change)
{
    return task && task->action == HISTORY_APPEND && change->action == HISTORY_APPEND &&
           !task->inherited && task->lines.length < MERGED_LINES_MAX &&
           text_equal(task->name, change->name);
}

void history_change(const struct history_change *change)
{
    bool appends = change->action == HISTORY_APPEND;
    if (change->action == HISTORY_NONE || (appends && queue.backlog > BACKLOG_MAX))
        return;
    struct task *task = queue.waiting ? queue.waiting->prev : NULL;
    if (!can_merge(task, change)) {
        task = task_new(change->name);
        task->action = change->action;
        task->inherited = change->inherited;
        task->new_name = change->new_name ? xstrdup(change->new_name) : NULL;
        DL_APPEND(queue.waiting, task);
    }
    task->seq = change->seq;
    if (appends) {
        buf_add_str(&task->lines, change->line);
        buf_add_char(&task->lines, '\n');
        queue.backlog += strlen(change->line) + 1;
    }
    if (!queue.began_at && !queue.timer)
        timer_set(&queue.timer, clock_steady_ms() + DELAY_MS, start_batch, NULL);
}

static void request(struct task *task)
{
    if (queue.stalled || (task->synced && !queue.batch && !queue.waiting)) {
        finish(task);
        return;
    }
    DL_APPEND(queue.waiting, task);
    if (!queue.began_at)
        start_batch(NULL);
}

void history_sync(loop_fn *done, void *data)
{
    struct task *task = task_new(NULL);
    task->synced = done;
    task->data = data;
    request(task);
}

void history_read(const char *name, void (*done)(void *data, json_t *events), void *data)
{
    struct task *task = task_new(name);
    task->read = done;
    task->data = data;
    request(task);
}
