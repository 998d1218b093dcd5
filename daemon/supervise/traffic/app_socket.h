/* An app's `listen` socket: bound before its first process starts, and closed after its last. */
#pragma once

#include "daemon/supervise/model/model.h"

/*
 * Call it before each spawn of the app's program, and app_socket_admit() in the same turn of the
 * loop. False while the socket is being bound: the queued instances are reconciled after that.
 */
bool app_socket_is_ready(struct instance *instance, const struct release *release);
/* For a process about to start: picks its private port. Fails if the socket could not be bound. */
bool app_socket_admit(struct instance *instance, struct error *error);
/* Tells the relay who serves, and closes what is no longer needed. Returns when to call again. */
int64_t app_socket_update(struct app *app);

int app_socket_fd(const struct app *app);
/* Allocated; NULL when it has no socket. */
char *app_socket_label(const struct app *app);
/* 0 for none, or a Unix socket. */
int app_socket_port(const struct app *app);
bool app_socket_can_drain(const struct app *app);
/* Whether the file of a closed socket may still be there. */
bool app_socket_is_closing(const struct app *app);

json_t *app_socket_save(const struct app *app);
void app_socket_restore(struct app *app, const json_t *saved);
