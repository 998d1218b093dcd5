/* The control socket: who may connect, and keeping it in place. */
#pragma once

/* `group` may use the socket too, unless it is NULL. */
void server_start(const char *group);
