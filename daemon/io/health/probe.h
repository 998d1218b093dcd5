/* One health check by HTTP, HTTPS or TCP. */
#pragma once

#include "daemon/io/health/lookup.h"
#include "src/base/endpoint.h"
#include "src/config/app_config.h"

struct probe;

struct probe_target {
    int connection; /* is taken over. With -1, the addresses are tried in turn */
    struct addresses addresses;
    bool proxy_protocol;                   /* the server expects a PROXY line first */
    int port;                              /* or 0 for the check's own */
    const struct credentials *credentials; /* for the TLS helper; they must outlast `done` */
    int64_t began_at;                      /* the check's timeout counts from here */
};

/* `problem` is NULL for a pass. The probe is gone once this is called. */
typedef void probe_done_fn(void *data, const char *problem);

/* The server that the check names. Its port is 0 if the check leaves that to the instance. */
struct endpoint probe_server(const struct health_config *check);

/* `done` is never called before this returns. Copies what it needs from `check`. */
struct probe *probe_start(const struct health_config *check, const struct probe_target *target,
                          probe_done_fn *done, void *data);
/* `done` will not be called. */
void probe_cancel(struct probe *probe);
