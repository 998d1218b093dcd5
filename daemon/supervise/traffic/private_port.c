#include "daemon/supervise/traffic/private_port.h"

#include "daemon/io/listen_socket.h"

#define TRIES 16

/* By port, the key of the instance that last had it. Only the pages in use take memory. */
static int holders[UINT16_MAX + 1];

struct instance *private_port_holder(int64_t port)
{
    struct instance *last = port > 0 && port <= UINT16_MAX ? instance_by_key(holders[port]) : NULL;
    return last && last->process && last->process->private_port == port ? last : NULL;
}

void private_ports_register(const struct app *app)
{
    FOR_EACH_INSTANCE (app, instance)
        if (instance->process && instance->process->private_port > 0)
            holders[instance->process->private_port] = instance->key;
}

bool private_port_assign(struct instance *instance, struct error *error)
{
    /* The kernel does not know of a port that was given to an instance that is still booting. */
    for (int tries = 0, port; tries < TRIES && (port = listen_socket_free_port()) > 0; tries++) {
        if (!private_port_holder(port)) {
            instance->process->private_port = port;
            holders[port] = instance->key;
            return true;
        }
    }
    return fail(error, "there is no free port for the instance");
}
