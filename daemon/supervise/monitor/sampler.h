/*
 * Measures the CPU and memory of instances, for all who need them. It has no timer: a reader takes
 * a sample when it wants one, and that makes no other reader's figures worse.
 */
#pragma once

#include "daemon/supervise/model/model.h"

/* Of a whole process tree. */
struct usage_figures {
    int64_t cpu_ms;
    int cpu_tenths;         /* of a percent of one core */
    int64_t cpu_retry_at;   /* 0, or that is an old average, which a sample at this time replaces */
    int64_t memory;         /* shared pages count once. It may rest on an earlier count of them */
    int64_t memory_least;   /* sure, unlike that */
    int64_t counting_since; /* 0, or pages are being counted in the background, which may hang */
};

/* A limit that no tree is over. */
#define SAMPLER_NO_COUNT INT64_MAX

typedef void sampler_fn(struct instance *instance);

/* For a process that has been started or taken over. */
void sampler_begin(struct instance *instance);
/* Also for one that was never begun. */
void sampler_end(struct instance *instance);

/*
 * Also begins to count the pages, if that is due and the tree may be over `limit`; with 0, if the
 * figure may be noticeably off.
 */
struct usage_figures sampler_take(struct instance *instance, int64_t limit);
/* As of the last sample. False if there has been none. */
bool sampler_figures(const struct instance *instance, struct usage_figures *figures);
/*
 * Calls `counted`, in place of any earlier one, as soon as `memory` is from this moment: at once,
 * later, or never if the process ends first.
 */
void sampler_count_memory(struct instance *instance, sampler_fn *counted);
