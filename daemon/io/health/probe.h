/* One health check by HTTP, HTTPS or TCP. */
#pragma once

#include "src/config/app_config.h"

#include <uv.h>

struct probe;

/* `problem` is NULL for a pass. The probe is gone once this is called. */
typedef void probe_done_fn(void *data, const char *problem);

/* The port that the check names, or 0 if it leaves that to the instance. */
int probe_port(const struct health_config *check);

/*
 * Runs the check over `connection`, which it takes over. With -1 it connects to the check's host
 * at `port`. `done` is never called before this returns. Copies what it needs from `check`.
 */
struct probe *probe_start(uv_loop_t *loop, const struct health_config *check, int connection,
                          int port, probe_done_fn *done, void *data);
/* `done` will not be called. */
void probe_cancel(struct probe *probe);
