/* One connection to the control socket: lines in, lines out, and bounds on both. */
#pragma once

#include "src/base/buf.h"

#include <stdbool.h>

#define CLIENTS_MAX 512

struct client;

/* Takes over `fd`. If there is no room, the longest idle client goes, or else this one. */
void client_welcome(int fd);
/* Tells a connection why it is not served, and closes it. */
void client_refuse(int fd, int code, const char *why);

/* A held client stays allocated, and open after it has stopped sending. */
void client_hold(struct client *client);
void client_release(struct client *client);
/* Takes over `line`, which has no newline. Nothing happens if the client has gone. */
void client_send(struct client *client, struct buf *line);
/* Whether it has left much unread. */
bool client_is_behind(const struct client *client);
void client_disconnect(struct client *client);
/* -1 once it has gone. */
int client_fd(const struct client *client);
