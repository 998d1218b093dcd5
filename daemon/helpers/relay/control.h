/*
 * The channel to the daemon, in JSON lines. The daemon sends all the routes each time:
 *   {"backends":[{"port":P,"index":I},...],"draining":[P,...],"accept":true,"ip_hash":false,
 *    "proxy_protocol":false,"wait":30000}
 * and is sent {"drained":P}, once for each such line, when a draining port has nothing to wait for.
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
void control_report_drained(struct control *control, int port);
void control_flush(struct control *control);
void control_free(struct control *control);
