/* Bytes that pass unread: another protocol, TLS included, or what follows an upgrade. */
#pragma once

#include "daemon/helpers/relay/connection.h"

enum verdict tunnel_advance(struct relay *relay, struct connection *connection);
enum work tunnel_work(const struct relay *relay, const struct connection *connection);
