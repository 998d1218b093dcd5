/*
 * The channel to the daemon, in JSON lines. The daemon sends all the routes each time:
 *   {"backends":[{"port":P,"index":I},...],"draining":[P,...],"patient":[P,...],"accept":true,
 *    "ip_hash":false,"per_connection":false,"cookie":"NAME","trusted":["10.0.0.0/8",...],
 *    "proxy_protocol":false,"wait":30000}
 * Once for each such line it is sent {"drained":P} when a draining port has nothing to wait for,
 * and before that {"streaming":P} if the port is patient and has only streams left.
 * While requests come, it is sent each port's totals once a second:
 *   {"counts":P,"requests":N,"client_errors":N,"server_errors":N,"time":MS}
 * A relay outlives an update, so members may be added but must keep their meaning.
 */
#pragma once

#include "daemon/helpers/relay/relay.h"
#include "src/base/line_reader.h"

struct control {
    struct line_reader received;
    struct buf unsent;
};

/* Applies the routes that have come. Returns false once the other end is closed. */
bool control_receive(struct control *control, struct relay *relay);
void control_report(struct control *control, const char *state, int port);
/* Those that have changed. */
void control_report_counts(struct control *control, struct relay *relay);
void control_flush(struct control *control);
void control_free(struct control *control);
