/* Starts and ends the relay that carries an app's connections, and tells it where they go. */
#pragma once

#include "daemon/supervise/model/model.h"

/* `needed` says that the app has a socket for a relay; `busy`, that a retiring one must stay. */
void relay_update(struct app *app, bool needed, bool busy);
/* Its socket is about to close. It stays on for the connections that it still carries. */
void relay_retire(struct app *app);
