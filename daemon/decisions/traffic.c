#include "daemon/decisions/traffic.h"

#include <sys/param.h>

static bool is_online(const struct traffic_instance *instance)
{
    return instance->listed && lifecycle_can_serve(instance->life);
}

static int64_t stands_in_from(const struct traffic_instance *instance)
{
    const struct run *run = &instance->life->run;
    bool fit = instance->listed && instance->life->phase == PHASE_STARTING && run->listening &&
               (run->healthy || !instance->health_checked);
    return fit ? run->started_at + TRAFFIC_STAND_IN_AFTER_MS : TRAFFIC_NEVER;
}

void traffic_add(struct traffic *traffic, const struct traffic_instance *instance)
{
    const struct lifecycle *life = instance->life;
    bool listens = life->phase == PHASE_ONLINE && life->run.listening;
    traffic->wanted |= lifecycle_wants_to_run(life) || is_online(instance);
    traffic->any_online |= is_online(instance);
    traffic->any_process |= lifecycle_has_process(life);
    traffic->any_queued |= life->phase == PHASE_QUEUED;
    traffic->any_yet_to_listen |= !listens && lifecycle_wants_to_run(life);
    traffic->any_relayed_ending |=
        instance->relayed && lifecycle_is_ending(life) && !lifecycle_can_serve(life);
    traffic->stand_in_from = MIN(traffic->stand_in_from, stands_in_from(instance));
    if (listens)
        traffic->more_ports_until =
            MAX(traffic->more_ports_until, life->run.ready_at + TRAFFIC_MORE_PORTS_MS);
}

int64_t traffic_serves_from(const struct traffic *traffic, const struct traffic_instance *instance)
{
    if (is_online(instance))
        return 0;
    return traffic->any_online ? TRAFFIC_NEVER : stands_in_from(instance);
}

int64_t traffic_expects_listeners_until(const struct traffic *traffic)
{
    return traffic->any_yet_to_listen ? TRAFFIC_NEVER : traffic->more_ports_until;
}

int64_t traffic_socket_closes_at(const struct traffic *traffic, struct traffic_socket *socket,
                                 int64_t listen_timeout, int64_t now)
{
    if (!socket->activation)
        return traffic->wanted ? TRAFFIC_NEVER : now;
    if (traffic->any_online || traffic->stand_in_from <= now)
        socket->unserved_since = 0;
    else if (socket->unserved_since == 0)
        socket->unserved_since = now;
    if (traffic->any_process || (socket->fresh && traffic->any_queued))
        return TRAFFIC_NEVER;
    /* Nobody accepts on a passed socket while the app keeps crashing, so clients would hang. */
    return traffic->wanted ? socket->unserved_since + listen_timeout : now;
}

int64_t traffic_wake_at(int64_t time, int64_t now)
{
    return time > now && time != TRAFFIC_NEVER ? time : 0;
}
