/*
 * Events only change state. What the new state calls for is done here, a little later in the same
 * turn of the loop and after the journal has it. So nothing re-enters, and a new daemon carries on
 * from the journal exactly as the old one would have.
 */
#pragma once

#include "daemon/supervise/model/model.h"

/* The instance owes an action, or waits for its tree to end. */
void reconcile_instance(struct instance *instance);
/* Something in the app changed: look at its reload, gates, routing, triggers and waiters. */
void reconcile_app(struct app *app);
void reconcile_soon(void);
bool reconcile_is_busy(void);
