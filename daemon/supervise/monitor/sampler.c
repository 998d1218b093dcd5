#include "daemon/supervise/monitor/sampler.h"

#include "daemon/decisions/cpu_meter.h"
#include "daemon/decisions/memory_meter.h"
#include "daemon/loop/background.h"
#include "daemon/proc/pages.h"
#include "src/os/clock.h"

#include <sys/param.h>

struct sample {
    struct cpu_meter cpu;
    int64_t cpu_retry_at;
    struct footprint footprint;
    struct memory_count last_count;
    struct count_job *job;
    bool taken;
};

struct count_job {
    struct instance *instance; /* NULL once the process has ended */
    sampler_fn *counted;
    struct process_stat *processes;
    size_t process_count;
    int64_t began_at;
    struct memory_count result;
};

static int64_t thread_cpu_us(void)
{
    struct timespec used;
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &used);
    return (int64_t)used.tv_sec * 1000000 + used.tv_nsec / 1000;
}

static void count_pages(void *data)
{
    struct count_job *job = data;
    int64_t before = thread_cpu_us();
    job->result.bytes = pages_count(job->processes, job->process_count);
    job->result.cost_us = thread_cpu_us() - before;
    job->result.ended_at = clock_steady_ms();
}

static void on_counted(void *data)
{
    AUTO_FREE struct count_job *job = data;
    free(job->processes);
    if (!job->instance)
        return;
    struct sample *sample = job->instance->process->sample;
    sample->last_count = job->result;
    sample->job = NULL;
    if (!job->counted)
        return;
    /* The count may have been held up, and the tree have shrunk since the last sample. */
    sampler_take(job->instance, SAMPLER_NO_COUNT);
    job->counted(job->instance);
}

/* Takes over `processes`. */
static void begin_count(struct instance *instance, struct process_stat *processes, size_t count)
{
    struct sample *sample = instance->process->sample;
    sample->job = xmalloc(sizeof *sample->job);
    *sample->job = (struct count_job){.instance = instance,
                                      .processes = processes,
                                      .process_count = count,
                                      .began_at = clock_steady_ms(),
                                      .result.of = sample->footprint};
    background_run(NULL, count_pages, on_counted, sample->job);
}

static struct sample *sample_new(int64_t started_at, int64_t watched_since)
{
    struct sample *sample = xcalloc(1, sizeof *sample);
    sample->cpu = cpu_meter_new(started_at, watched_since);
    return sample;
}

void sampler_begin(struct instance *instance)
{
    /* Only one with a past needs a record before somebody asks. */
    int64_t started_at = instance->life.run.started_at, now = clock_steady_ms();
    sampler_end(instance);
    if (now - started_at > CPU_WINDOW_MS)
        instance->process->sample = sample_new(started_at, now);
}

void sampler_end(struct instance *instance)
{
    struct sample *sample = instance->process->sample;
    if (sample && sample->job)
        sample->job->instance = NULL;
    free(sample);
    instance->process->sample = NULL;
}

/* Returns the tree's processes, allocated. */
static struct process_stat *measure(struct instance *instance, size_t *count)
{
    struct process *process = instance->process;
    if (!process->sample)
        process->sample = sample_new(instance->life.run.started_at, 0);
    *count = 0;
    struct process_stat *processes =
        process->tree.pid > 0 ? tree_processes(&process->tree, count) : NULL;
    struct footprint footprint = {.processes = (int)*count};
    bool running = false;
    for (size_t i = 0; i < *count; i++) {
        footprint.largest = MAX(footprint.largest, processes[i].resident_bytes);
        footprint.sum += processes[i].resident_bytes;
        footprint.cpu_ms += processes[i].cpu_ms;
        footprint.pids_hash += (uint64_t)processes[i].pid * (uint64_t)processes[i].pid;
        running |= processes[i].state == 'R';
    }
    struct sample *sample = process->sample;
    int64_t now = clock_steady_ms();
    bool current = cpu_meter_add(&sample->cpu, now, footprint.cpu_ms, running);
    sample->cpu_retry_at = current ? 0 : now + CPU_SHORTEST_WINDOW_MS;
    sample->footprint = footprint;
    sample->taken = true;
    if (footprint_is_exact(&footprint))
        sample->last_count = (struct memory_count){0};
    return processes;
}

struct usage_figures sampler_take(struct instance *instance, int64_t limit)
{
    size_t count;
    struct process_stat *processes = measure(instance, &count);
    const struct sample *sample = instance->process->sample;
    if (!sample->job && footprint_needs_count(&sample->footprint, limit) &&
        memory_count_is_due(&sample->last_count, &sample->footprint, clock_steady_ms()))
        begin_count(instance, processes, count);
    else
        free(processes);
    struct usage_figures figures;
    sampler_figures(instance, &figures);
    return figures;
}

bool sampler_figures(const struct instance *instance, struct usage_figures *figures)
{
    const struct sample *sample = instance->process ? instance->process->sample : NULL;
    *figures = (struct usage_figures){0};
    if (!sample || !sample->taken)
        return false;
    *figures = (struct usage_figures){
        .cpu_ms = sample->footprint.cpu_ms,
        .cpu_tenths = sample->cpu.tenths,
        .cpu_retry_at = sample->cpu_retry_at,
        .memory = memory_estimate(&sample->last_count, &sample->footprint),
        .memory_least = sample->footprint.largest,
        .counting_since = sample->job ? sample->job->began_at : 0,
    };
    return true;
}

void sampler_count_memory(struct instance *instance, sampler_fn *counted)
{
    struct sample *sample = instance->process->sample;
    if (!sample || !sample->job) {
        size_t count;
        struct process_stat *processes = measure(instance, &count);
        sample = instance->process->sample;
        if (footprint_is_exact(&sample->footprint)) {
            free(processes);
            counted(instance);
            return;
        }
        begin_count(instance, processes, count);
    }
    sample->job->counted = counted;
}
