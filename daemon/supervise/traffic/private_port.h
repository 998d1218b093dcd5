/* The loopback ports on which instances listen behind a relay. */
#pragma once

#include "daemon/supervise/model/model.h"

/* Gives the instance's process a port that is free, and that no other process has been given. */
bool private_port_assign(struct instance *instance, struct error *error);
/* Makes known the port of a process that an earlier daemon may have started. */
void private_port_register(const struct instance *instance);
/* NULL if no process has it. */
struct instance *private_port_holder(int64_t port);
