/* The daemon proper: wires the layers together and runs the loop. */
#pragma once

#include "daemon/keeper/keeper.h"
#include "src/base/json.h"

/* For --runtime: the params of the `start` request to make. */
void daemon_set_first_request(json_t *params);
int daemon_main(const struct daemon_options *given);
/* Ends the processes that the home's last daemon started, with no daemon. It blocks. */
void daemon_end_abandoned_apps(void);
