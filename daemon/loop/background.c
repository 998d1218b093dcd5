#include "daemon/loop/background.h"

#include "src/base/alloc.h"
#include "src/os/clock.h"

#include <errno.h>
#include <pthread.h>
#include <signal.h>
#include <sys/param.h>
#include <uthash.h>
#include <utlist.h>

/* So many threads that are not stalled may exist, and so many stay when there is nothing to do. */
#define USUAL_THREADS 2
#define STALLED_AFTER_MS 4
#define HANGS_AFTER_MS 100
#define LONG_LINE 64
#define SPARE_THREAD_LIFE_S 1
#define STACK_SIZE ((size_t)2 * 1024 * 1024)

struct job {
    loop_fn *work;
    loop_fn *done;
    void *data;
    struct queue *queue;
    int64_t began_at;
    bool is_urgent;
    struct timer *limit;
    struct job *prev, *next;
};

/* It exists while one of its jobs is with the threads. */
struct queue {
    struct job *waiting;
    int64_t busy_since;
    UT_hash_handle hh;
    char name[];
};

/* What the threads share with the loop. */
static struct {
    pthread_mutex_t lock;
    pthread_cond_t wake;
    struct job *ready, *running, *finished;
    int ready_count;
    int running_count;
    int threads;
    uv_async_t has_finished;
} pool = {.lock = PTHREAD_MUTEX_INITIALIZER, .wake = PTHREAD_COND_INITIALIZER};

static struct queue *queues;
static struct timer *stall_timer, *hang_timer;
static void (*on_hang)(bool hangs);
static bool some_hang;
static size_t submitted, completed;

/* With the lock held. NULL when this thread is no longer needed. */
static struct job *await_job(void)
{
    struct timespec until = {.tv_sec = time(NULL) + SPARE_THREAD_LIFE_S + 1};
    for (bool waited_out = false; !pool.ready;) {
        if (pool.threads - pool.running_count <= USUAL_THREADS)
            pthread_cond_wait(&pool.wake, &pool.lock);
        else if (waited_out)
            return NULL;
        else
            waited_out = pthread_cond_timedwait(&pool.wake, &pool.lock, &until) == ETIMEDOUT;
    }
    /* A long line is served from both ends, so that a later job need not wait for all of it. */
    static bool from_tail;
    from_tail = !from_tail && pool.ready_count > LONG_LINE && !pool.ready->is_urgent;
    return from_tail ? pool.ready->prev : pool.ready;
}

/* With the lock held, which it gives up meanwhile. */
static void run_job(struct job *job)
{
    // NOLINTBEGIN(clang-analyzer-core.NullDereference): it misreads utlist
    DL_DELETE(pool.ready, job);
    DL_APPEND(pool.running, job);
    pool.ready_count--;
    pool.running_count++;
    job->began_at = clock_steady_ms();
    pthread_mutex_unlock(&pool.lock);
    job->work(job->data);
    pthread_mutex_lock(&pool.lock);
    DL_DELETE(pool.running, job);
    // NOLINTEND(clang-analyzer-core.NullDereference)
    DL_APPEND(pool.finished, job);
    pool.running_count--;
    pthread_mutex_unlock(&pool.lock);
    uv_async_send(&pool.has_finished);
    pthread_mutex_lock(&pool.lock);
}

static void *run_jobs(UNUSED void *data)
{
    pthread_mutex_lock(&pool.lock);
    for (struct job *job; (job = await_job());)
        run_job(job);
    pool.threads--;
    pthread_mutex_unlock(&pool.lock);
    return NULL;
}

/* With the lock held. */
static bool add_thread(void)
{
    pthread_attr_t attributes;
    pthread_attr_init(&attributes);
    pthread_attr_setdetachstate(&attributes, PTHREAD_CREATE_DETACHED);
    pthread_attr_setstacksize(&attributes, STACK_SIZE);
    sigset_t all, before;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &before);
    pthread_t thread;
    int cause = pthread_create(&thread, &attributes, run_jobs, NULL);
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    pthread_attr_destroy(&attributes);
    pool.threads += cause == 0;
    errno = cause;
    return cause == 0;
}

static int idle_threads(void)
{
    return pool.threads - pool.running_count;
}

/* Many jobs can hang at once, as when a shared disk does, so the threads double until one is free.
 */
static void replace_stalled_threads(UNUSED void *data)
{
    int64_t now = clock_steady_ms();
    int stalled = 0;
    pthread_mutex_lock(&pool.lock);
    const struct job *job;
    DL_FOREACH (pool.running, job)
        stalled += now - job->began_at >= STALLED_AFTER_MS;
    int wanted = stalled == pool.threads ? 2 * stalled + 1 : stalled + USUAL_THREADS;
    while (pool.threads < wanted && idle_threads() < pool.ready_count && add_thread())
        continue;
    bool waiting = pool.ready != NULL;
    pthread_mutex_unlock(&pool.lock);
    if (waiting)
        timer_set(&stall_timer, now + STALLED_AFTER_MS, replace_stalled_threads, NULL);
}

static void hand_to_threads(struct job *job)
{
    pthread_mutex_lock(&pool.lock);
    DL_APPEND(pool.ready, job);
    if (++pool.ready_count > idle_threads() && pool.threads < USUAL_THREADS)
        add_thread();
    /* At the limit on processes there may be no thread at all. */
    if (pool.threads == 0)
        run_job(job);
    bool has_to_wait = pool.ready_count > idle_threads();
    pthread_mutex_unlock(&pool.lock);
    pthread_cond_signal(&pool.wake);
    if (has_to_wait && !stall_timer)
        timer_set(&stall_timer, clock_steady_ms() + STALLED_AFTER_MS, replace_stalled_threads,
                  NULL);
}

static void note_hang(bool now_hangs)
{
    if (some_hang != now_hangs && on_hang)
        on_hang(now_hangs);
    some_hang = now_hangs;
}

/* It does not go on while a job hangs, which may be for days. */
static void look_for_hang(UNUSED void *data)
{
    int64_t now = clock_steady_ms();
    pthread_mutex_lock(&pool.lock);
    int64_t oldest = pool.running ? pool.running->began_at : now;
    pthread_mutex_unlock(&pool.lock);
    note_hang(now - oldest >= HANGS_AFTER_MS);
    if (!some_hang && completed < submitted)
        timer_set(&hang_timer, oldest + HANGS_AFTER_MS, look_for_hang, NULL);
}

static void advance_queue(struct queue *queue)
{
    struct job *job = queue->waiting;
    if (!job) {
        HASH_DEL(queues, queue);
        free(queue);
        return;
    }
    DL_DELETE(queue->waiting, job);
    queue->busy_since = clock_steady_ms();
    hand_to_threads(job);
}

static void on_finished(uv_async_t *handle)
{
    int64_t until = clock_steady_us() + LOOP_SLICE_US;
    do {
        pthread_mutex_lock(&pool.lock);
        AUTO_FREE struct job *job = pool.finished;
        if (job)
            DL_DELETE(pool.finished, job);
        pthread_mutex_unlock(&pool.lock);
        if (!job)
            return;
        timer_cancel(&job->limit);
        job->done(job->data);
        if (job->queue)
            advance_queue(job->queue);
        if (++completed == submitted)
            uv_unref((uv_handle_t *)handle);
        if (some_hang)
            look_for_hang(NULL);
    } while (clock_steady_us() < until);
    uv_async_send(handle);
}

static struct job *job_new(loop_fn *work, loop_fn *done, void *data)
{
    if (submitted++ == 0)
        uv_async_init(uv_default_loop(), &pool.has_finished, on_finished);
    uv_ref((uv_handle_t *)&pool.has_finished);
    if (!hang_timer && !some_hang)
        timer_set(&hang_timer, clock_steady_ms() + HANGS_AFTER_MS, look_for_hang, NULL);
    struct job *job = xmalloc(sizeof *job);
    *job = (struct job){.work = work, .done = done, .data = data};
    return job;
}

static struct queue *find_queue(const char *name)
{
    struct queue *queue;
    HASH_FIND_STR(queues, name, queue);
    return queue;
}

void background_run(const char *queue, loop_fn *work, loop_fn *done, void *data)
{
    background_run_within(queue, 0, work, NULL, done, data);
}

void background_run_within(const char *queue, int64_t limit_ms, loop_fn *work, loop_fn *overdue,
                           loop_fn *done, void *data)
{
    struct job *job = job_new(work, done, data);
    if (overdue)
        timer_set(&job->limit, clock_steady_ms() + limit_ms, overdue, data);
    job->queue = queue ? find_queue(queue) : NULL;
    if (job->queue) {
        DL_APPEND(job->queue->waiting, job);
        return;
    }
    if (queue) {
        size_t size = strlen(queue) + 1;
        job->queue = xcalloc(1, sizeof *job->queue + size);
        job->queue->busy_since = clock_steady_ms();
        memcpy(job->queue->name, queue, size);
        HASH_ADD_STR(queues, name, job->queue);
    }
    hand_to_threads(job);
}

bool background_run_at_once(loop_fn *work, loop_fn *done, void *data)
{
    pthread_mutex_lock(&pool.lock);
    bool has_thread = idle_threads() > 0 || add_thread();
    if (has_thread) {
        struct job *job = job_new(work, done, data);
        job->is_urgent = true;
        DL_PREPEND(pool.ready, job);
        pool.ready_count++;
    }
    bool others_wait = pool.ready_count > idle_threads();
    pthread_mutex_unlock(&pool.lock);
    if (!has_thread)
        return false;
    pthread_cond_signal(&pool.wake);
    if (others_wait && !stall_timer)
        timer_set(&stall_timer, clock_steady_ms() + STALLED_AFTER_MS, replace_stalled_threads,
                  NULL);
    return true;
}

bool background_is_busy(void)
{
    pthread_mutex_lock(&pool.lock);
    bool busy = pool.running != NULL;
    pthread_mutex_unlock(&pool.lock);
    return busy;
}

int64_t background_queue_busy_ms(const char *queue)
{
    const struct queue *found = find_queue(queue);
    return found ? MAX(clock_steady_ms() - found->busy_since, 1) : 0;
}

void background_on_hang(void (*changed)(bool hangs))
{
    on_hang = changed;
}

static void wake_loop(UNUSED void *data)
{
}

void background_finish(int64_t patience_ms)
{
    struct timer *patience = NULL;
    for (size_t seen = SIZE_MAX; completed < submitted && (patience || seen != completed);) {
        if (seen != completed)
            timer_set(&patience, clock_steady_ms() + patience_ms, wake_loop, NULL);
        seen = completed;
        uv_run(uv_default_loop(), UV_RUN_ONCE);
    }
    timer_cancel(&patience);
}
