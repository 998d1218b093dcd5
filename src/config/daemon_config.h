/* The [daemon] section of pm.conf: SYSCONFDIR/pm/pm.conf for root, then the one in the home. */
#pragma once

#include "src/base/error.h"

#include <stdint.h>

struct daemon_config {
    char *socket_group;   /* may use the socket too; NULL for nobody */
    int64_t log_max_size; /* of the daemon's own log */
    int64_t log_retain;
};

/* Missing files leave the defaults. So does a failure. */
bool daemon_config_load(struct daemon_config *config, struct error *error);
