/* Measures the CPU and memory of instances. */
#pragma once

#include "daemon/decisions/cpu_meter.h"
#include "daemon/supervise/model/model.h"

struct sample {
    struct cpu_meter cpu;
};

/* For a process that has been started or taken over. */
void sampler_begin(struct instance *instance);
/* Also for one that was never begun. */
void sampler_end(struct instance *instance);
