/* Gets a connection its link, and holds what the steps of all its states share. */
#pragma once

#include "daemon/helpers/relay/connection.h"

/* For how long a backend that has failed is passed over. */
#define AVOID_MS 50

enum dispatch {
    DISPATCH_READY,
    DISPATCH_WAITING,
    DISPATCH_FAILED,
};

/* Follows `choice`, and waits for a backend from `since`. */
enum dispatch dispatch(struct relay *relay, struct connection *connection);
void dispatch_drop_link(struct relay *relay, struct connection *connection);
/* Sets `choice` for the whole connection, by its own address if that is what counts. */
void dispatch_choose_by_connection(const struct relay *relay, struct connection *connection);

enum verdict enter_state(const struct relay *relay, struct connection *connection,
                         enum connection_state state);
/* Closes the connection once the time has come. */
enum verdict rest_until(struct relay *relay, int64_t deadline);
