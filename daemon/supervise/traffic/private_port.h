/* The loopback ports on which instances listen behind a relay. */
#pragma once

#include "daemon/supervise/model/model.h"

/* Gives the instance's process a port that is free, and that no other process has been given. */
bool private_port_assign(struct instance *instance, struct error *error);
/* Makes known the ports of processes that an earlier daemon started. */
void private_ports_register(const struct app *app);
/* NULL if no process has it. */
struct instance *private_port_holder(int64_t port);
