/* The daemon as a whole: what it says of itself, and its end. */
#pragma once

#include "daemon/keeper/keeper.h"
#include "src/base/json.h"

void lifetime_init(enum supervisor_kind supervised_by);
/* The result of `ping`. */
json_t *lifetime_describe(void);
/* Stops the apps, keeps the list, and then ends the loop. */
void lifetime_shut_down(int exit_code);
/* Ends the loop if a shutdown has nothing left to wait for. */
void lifetime_check(void);
