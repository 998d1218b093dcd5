#include "daemon/agent/native/watchdog.h"

#include "daemon/agent/native/queue.h"
#include "daemon/agent/native/streams.h"

#include <fcntl.h>
#include <pthread.h>
#include <signal.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

#define TICK_NS 1500000L
/* Between two looks at whether another instance has taken the last connection. */
#define QUEUE_POLL_NS 200000L

static clockid_t loop_cpu_clock;
static int loop_stat = -1;

static void pause_for(long nanoseconds)
{
    nanosleep(&(struct timespec){.tv_nsec = nanoseconds}, NULL);
}

static int64_t loop_cpu_ns(void)
{
    struct timespec used = {0};
    clock_gettime(loop_cpu_clock, &used);
    return used.tv_sec * 1000000000LL + used.tv_nsec;
}

/* On a machine that is short of cores, moving its requests would only add to the work. */
static bool loop_only_awaits_core(int64_t cpu_before)
{
    char stat[128] = "";
    if (loop_cpu_ns() - cpu_before > TICK_NS / 2 || pread(loop_stat, stat, sizeof stat - 1, 0) < 0)
        return false;
    const char *name_end = strrchr(stat, ')');
    return name_end && strncmp(name_end, ") R", 3) == 0;
}

/* One at a time, each once the last has been taken: only so are others known to be free. */
static void give_away_waiting(uint64_t progress)
{
    for (int queue, fd;
         streams_progress() == progress && (fd = streams_next_waiting(&queue)) >= 0;) {
        while (!queue_is_empty(queue) && streams_progress() == progress)
            pause_for(QUEUE_POLL_NS);
        if (streams_progress() == progress)
            stream_give_away(fd);
        else
            stream_put_back(fd);
    }
}

/* It ticks while the loop is at work, and sleeps until a request comes while it is not. */
static void *watch(void *unused)
{
    for (;;) {
        streams_await_bytes();
        uint64_t progress = streams_progress();
        int64_t cpu_before = loop_cpu_ns();
        do
            pause_for(TICK_NS);
        while (streams_progress() == progress && loop_only_awaits_core(cpu_before));
        give_away_waiting(progress);
        while (streams_progress() != progress) {
            progress = streams_progress();
            pause_for(TICK_NS);
        }
    }
    return unused;
}

bool watchdog_start(void)
{
    pthread_getcpuclockid(pthread_self(), &loop_cpu_clock);
    if (loop_stat < 0)
        loop_stat = open("/proc/thread-self/stat", O_RDONLY | O_CLOEXEC);
    /* The app's signals are not for this thread. */
    sigset_t all, before;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &before);
    pthread_t thread;
    bool started = pthread_create(&thread, NULL, watch, NULL) == 0;
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    if (started)
        pthread_setname_np(thread, "pm-watchdog");
    return started;
}
