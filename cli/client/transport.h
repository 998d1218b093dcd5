/* The two ways to a stream socket with a daemon at its other end. Both return -1 on failure. */
#pragma once

#include "cli/client/client.h"

#include <sys/types.h>

/* What `pm bridge` says before it relays, with its folder as `cwd`. */
#define BRIDGE_GREETING "bridge"

/* How long a daemon may stay silent: $PM_TIMEOUT seconds, or 10. */
int transport_patience_ms(void);
int transport_local(bool start_daemon, struct reply *failure);
/* The command line that runs pm on `host`. The far shell reads `words`, so they are never a user's.
 */
void transport_ssh_command(struct strlist *argv, const char *host, const char *words);
int transport_ssh(const char *host, bool start_daemon, pid_t *ssh, struct reply *failure);

/* Returns false. */
bool reply_fail(struct reply *reply, int code, const char *format, ...) PRINTF_LIKE(3, 4);
