/*
 * Inputs only change state. What the new state calls for is done here, a little later in the same
 * turn of the loop and after the journal has it. So nothing re-enters, and a new daemon carries on
 * from the journal exactly as the old one would have.
 */
#pragma once

#include "daemon/supervise/model/model.h"

/* The instance owes an action, or waits for its tree to end. */
void reconcile_instance(struct instance *instance);
/* Something in the app changed: review it, and write it to the journal. */
void reconcile_app(struct app *app);
void reconcile_soon(void);

/* Files that no app needs in order to run wait this long for a lull, and then ask again. */
#define RECONCILE_LULL_MS 3
/* Whether such a file, waiting since then, should leave the CPU to apps that start or stop. */
bool reconcile_has_priority_over(int64_t waiting_since);
