/* An app's `listen` socket, and the relay that carries its connections to the instances' ports. */
#pragma once

#include "daemon/supervise/model.h"

/* For a process about to start: binds the socket if need be, and picks its private port. */
bool gateway_admit(struct instance *instance, struct error *error);
/* Tells the relay who serves, and closes what is no longer needed. Returns when to call again. */
int64_t gateway_update(struct app *app);

int gateway_fd(const struct app *app);
/* Allocated; NULL when it has no socket. */
char *gateway_label(const struct app *app);
/* 0 for none, or a Unix socket. */
int gateway_port(const struct app *app);
bool gateway_can_drain(const struct app *app);

json_t *gateway_save(const struct app *app);
void gateway_restore(struct app *app, const json_t *saved);
