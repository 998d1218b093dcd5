/* An instance as the protocol shows it. Written straight to text: a list can have thousands. */
#pragma once

#include "daemon/supervise/monitor/sampler.h"

/* A ping that has waited this long means a blocked event loop. */
#define BLOCKED_AFTER_MS 100

struct view {
    bool usage;
    bool detail;
    struct usage_figures figures; /* with `usage` */
    const json_t *env;            /* or NULL */
    const json_t *events;         /* of the whole app, or NULL */
};

void instance_view_write(struct buf *out, const struct instance *instance, const struct view *view);
/* An array of those that still exist, with no extras. */
void instance_view_write_all(struct buf *out, const struct intlist *ids);
