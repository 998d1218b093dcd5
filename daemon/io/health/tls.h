/* TLS for a probe, in a helper that keeps the library out of the daemon. */
#pragma once

#include "daemon/proc/subprocess.h"

/*
 * Puts the helper in front of `*connection`, which becomes a plain socket to it. The request must
 * be ended with shutdown(). If the helper fails, it says why. It runs with `credentials`
 * and no environment.
 */
struct subprocess *tls_wrap(int *connection, const char *host,
                            const struct credentials *credentials, subprocess_done_fn *done,
                            void *data, struct error *error);
