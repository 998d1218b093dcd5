/* The control socket: accepting clients, and who may connect. */
#pragma once

/* `group` may use the socket too, unless it is NULL. */
void server_start(const char *group);
