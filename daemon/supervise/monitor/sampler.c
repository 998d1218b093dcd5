#include "daemon/supervise/monitor/sampler.h"

void sampler_begin(struct instance *instance)
{
    instance->process->sample = xcalloc(1, sizeof(struct sample));
    instance->process->sample->cpu.at = instance->life.run.started_at;
}

void sampler_end(struct instance *instance)
{
    free(instance->process->sample);
}
