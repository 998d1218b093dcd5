#include "daemon/supervise/traffic/summary.h"

#include "daemon/supervise/monitor/health.h"

struct traffic_instance traffic_of_instance(const struct instance *instance)
{
    return (struct traffic_instance){
        .life = &instance->life,
        .listed = instance_is_listed(instance),
        .health_checked = health_is_configured(&instance_release(instance)->config),
        .relayed = instance->process && instance->process->private_port > 0,
    };
}

struct traffic traffic_of_app(const struct app *app)
{
    struct traffic traffic = TRAFFIC_NONE;
    FOR_EACH_INSTANCE (app, instance) {
        struct traffic_instance one = traffic_of_instance(instance);
        if (instance_program(instance) != PROGRAM_RELAY)
            traffic_add(&traffic, &one);
    }
    return traffic;
}
