/* Passes descriptors over a Unix stream socket, as one byte for each batch. Nothing here waits. */
#pragma once

#include <stdbool.h>

#define DESCRIPTOR_BATCH_MAX 64

/* Sets errno. */
bool descriptor_batch_send(int socket, const int *fds, int count);
/* Returns how many came, or -1 if no batch was there. */
int descriptor_batch_receive(int socket, int *fds);
