/*
 * Carries out the drain, the stop signal and SIGKILL, and finds out when a process tree is gone.
 * The server gets the signal first, and the rest of its tree when the server has exited.
 */
#pragma once

#include "daemon/supervise/model/model.h"

/* Does what the instance's state owes its process. True if the process has ended. */
bool stop_advance(struct instance *instance);
/* Its process is about to be freed. */
void stop_forget(struct instance *instance);

/* For the journal; NULL for nothing. */
json_t *stop_save(const struct instance *instance);
void stop_restore(struct instance *instance, const json_t *saved);
/* For the streams on instances that a reload has replaced, once the whole app is being stopped. */
void stop_end_needless_waits(struct app *app);
